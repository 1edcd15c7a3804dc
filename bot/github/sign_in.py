"""Signs a visitor in, and finds out what they may read."""

import base64
import hashlib
from dataclasses import dataclass, field
from urllib.parse import urlencode

from yarl import URL

from bot.github import repositories
from bot.github.api import none_if_missing
from bot.github.client import GitHub, RepoApi
from bot.github.errors import Forbidden, Unauthorized, Unavailable
from bot.github.models import GitHubModel
from bot.github.repositories import Collaborator, Permission
from rules.project import Repo


class User(GitHubModel):
    """A visitor's GitHub account."""

    id: int
    login: str


@dataclass(frozen=True, slots=True)
class SignIn:
    """GitHub's web flow, with PKCE."""

    github: GitHub
    client_id: str
    client_secret: str = field(repr=False)
    callback: str | None
    """None: the first of the App's callback URLs."""

    def authorize_url(self, state: str, verifier: str, choose_account: bool) -> str:
        digest = hashlib.sha256(verifier.encode()).digest()
        query = {
            **self._client,
            "state": state,
            "code_challenge": base64.urlsafe_b64encode(digest).decode().rstrip("="),
            "code_challenge_method": "S256",
            **({"prompt": "select_account"} if choose_account else {}),
        }
        return f"{self.github.web_url}/login/oauth/authorize?{urlencode(query)}"

    async def user(self, code: str, verifier: str) -> User:
        """The visitor's token is used for this one question, and is not kept."""
        proof = {"client_secret": self.client_secret, "code": code, "code_verifier": verifier}
        url = URL(f"{self.github.web_url}/login/oauth/access_token")
        reply = await self.github.transport.exchange(
            "POST", url, {"accept": "application/json"}, self._client | proof, writes=False
        )
        if not isinstance(reply.body, dict) or reply.status >= 500:
            raise Unavailable(reply.request, reply.status, "with no token")
        if not isinstance(token := reply.body.get("access_token"), str):  # The status is still 200.
            raise Unauthorized(reply.request, reply.status, str(reply.body.get("error")))
        return await self.github.user(token).get("/user", User)

    @property
    def _client(self) -> dict[str, str]:
        callback = {"redirect_uri": self.callback} if self.callback else {}
        return {"client_id": self.client_id, **callback}


async def user_can_read(repo: RepoApi, user: User) -> bool:
    """The id is compared, as a login that is given up can be taken by someone else."""
    path = repo.path("collaborators", user.login, "permission")
    access = await none_if_missing(repo.api.get(path, Collaborator))
    return access is not None and access.user == user.id and access.permission != Permission.NONE


async def token_can_read(github: GitHub, token: str, repo: Repo) -> bool:
    """Whether the token itself can read the pull requests. Whose it is does not matter."""
    api = RepoApi(github.user(token), repo.full_name, f"{github.web_url}/{repo.full_name}")
    seen = await repositories.get_if_readable(api)
    if seen is None or seen.id != repo.id:
        return False
    await api.api.get(api.path("pulls"), object, {"per_page": 1})
    return True


async def allows_anonymous_reads(github: GitHub, public: Repo) -> bool:
    """False on a server in private mode, where even a public repository takes signing in."""
    api = RepoApi(github.user(None), public.full_name, f"{github.web_url}/{public.full_name}")
    try:
        await repositories.get(api)
    except (Forbidden, Unauthorized):
        return False
    return True
