async def test_a_renamed_branch_keeps_its_pull_requests_and_its_protection(sandbox, app):
    await app.branch("beta")
    await app.commit("beta", {"b.txt": "b"})
    into = await app.open_pull("Into", base="beta")
    out_of = await app.open_pull("Out of", head="beta")
    await app.protect("beta", checks=["ci"])

    await app.rename_branch("beta", "next")

    assert sorted(await app.branches()) == ["into", "main", "next"]
    assert [(await it.get())["state"] for it in (into, out_of)] == ["open", "closed"]
    assert (await into.get())["base"]["ref"] == "next"
    assert (await app.request("GET", "/branches/next"))["protected"]
