"""Which files a test must have had right, where the config names scopes."""

from tests.simulation.oracle.requirements import CONFIG


def scopes_of(path, scopes):
    """Each scope is a name with its folders."""
    return {name for name, folders in scopes if path != CONFIG and path.startswith(folders)}


def bearing_on(paths, scopes):
    """Gives a function that cuts a tree down to these files' scopes, and to what is outside all."""
    each = [scopes_of(path, scopes) for path in paths]
    if not (each and all(each)):
        return lambda files: files
    own = set().union(*each)

    def bears(path):
        return not (found := scopes_of(path, scopes)) or bool(found & own)

    return lambda files: frozenset(file for file in files if bears(file[0]))
