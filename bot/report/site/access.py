"""What the site says when it cannot tell who may see a page, or when signing in fails."""

GITHUB_DOWN = (
    "GitHub is not answering, so the bot cannot tell which private projects you may read. "
    "Try again in a moment."
)
NO_SIGN_IN = (
    "Signing in is not set up here, so only public projects can be seen. Whoever runs this server "
    "can turn it on by setting GITHUB_CLIENT_ID and GITHUB_CLIENT_SECRET."
)
STALE_SIGN_IN = (
    "This sign-in has expired, or began in another tab or browser. Sign in again. If this goes "
    "on, allow cookies for this site."
)
DECLINED_SIGN_IN = "The sign-in was cancelled on GitHub. Public projects need none."
FAILED_SIGN_IN = (
    "GitHub did not confirm who you are. Sign in again. If this goes on, tell whoever runs this "
    "server: its log says why."
)
UNANSWERED_SIGN_IN = "GitHub is not answering, so it could not sign you in. Try again in a moment."
