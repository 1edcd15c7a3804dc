BEGIN TRANSACTION;
CREATE TABLE adaptations (
	repo BIGINT NOT NULL,
	statement TEXT NOT NULL,
	heads TEXT NOT NULL,
	CONSTRAINT pk_adaptations PRIMARY KEY (repo, statement)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE audit_issues (
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	channel TEXT NOT NULL,
	port TEXT,
	CONSTRAINT pk_audit_issues PRIMARY KEY (repo, number)
);
CREATE TABLE audit_notes (
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	sha TEXT NOT NULL,
	author TEXT NOT NULL,
	words TEXT NOT NULL,
	written_in BIGINT NOT NULL,
	CONSTRAINT pk_audit_notes PRIMARY KEY (repo, number, sha)
);
CREATE TABLE audits (
	home BIGINT NOT NULL,
	channel TEXT NOT NULL,
	audit TEXT NOT NULL,
	changed_at DATETIME NOT NULL,
	CONSTRAINT pk_audits PRIMARY KEY (home, channel)
);
CREATE TABLE command_log (
	kind TEXT NOT NULL,
	post BIGINT NOT NULL,
	position INTEGER NOT NULL,
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	author TEXT NOT NULL,
	posted_at DATETIME NOT NULL,
	line TEXT NOT NULL,
	accepted BOOLEAN NOT NULL,
	reply TEXT NOT NULL,
	CONSTRAINT pk_command_log PRIMARY KEY (kind, post, position)
);
INSERT INTO "command_log" VALUES('comment',5000000088,0,5000000016,2,'maintainer','2026-12-31 23:59:43.000000','/merge-train freeze the release is being cut',1,'`beta` is frozen. The queue is kept, and until `/merge-train unfreeze` the train lands only hotfixes and the rest of a broken unit there.');
INSERT INTO "command_log" VALUES('comment',5000000093,0,5000000016,2,'maintainer','2026-12-31 23:59:43.000000','/merge-train',1,'Queued for `beta`:

- [app#2](http://127.0.0.1:38295/acme/app/pull/2) “Frozen” at `1fedd59d`

`beta` was frozen by maintainer (“the release is being cut”). Until `/merge-train unfreeze`, only `/merge-train add hotfix` lands there.');
INSERT INTO "command_log" VALUES('comment',5000000100,0,5000000016,3,'maintainer','2026-12-31 23:59:44.000000','/merge-train override the release is out',1,'Waived for `9b81075e`, until the next push:

- Held: not before the release');
INSERT INTO "command_log" VALUES('comment',5000000108,0,5000000016,3,'maintainer','2026-12-31 23:59:45.000000','/merge-train',1,'Queued for `next`:

- [app#3](http://127.0.0.1:38295/acme/app/pull/3) “Signed” at `9b81075e`');
INSERT INTO "command_log" VALUES('comment',5000000130,0,5000000016,3,'maintainer','2026-12-31 23:59:47.000000','/merge-train sign-off gpu',1,'`gpu` is signed off for `merge-train/next/1`: [app@df6828e4](http://127.0.0.1:38295/acme/app/commit/df6828e4e8fd7cd64266bef7954f9677072ddb77) (tree `faaa9a72`). Other trees will need it again.');
INSERT INTO "command_log" VALUES('comment',5000000136,0,5000000016,1,'maintainer','2026-12-31 23:59:47.000000','/merge-train',1,'Queued for `stable`:

- [lib#1](http://127.0.0.1:38295/acme/lib/pull/1) “Offer” at `2700ae0a` with [app#1](http://127.0.0.1:38295/acme/app/pull/1) “Use” at `1d1b5256`');
INSERT INTO "command_log" VALUES('comment',5000000173,0,5000000016,1,'maintainer','2026-12-31 23:59:50.000000','/merge-train sign-off gpu',1,'`gpu` is signed off for `merge-train/stable/2`: [lib@7f7a364c](http://127.0.0.1:38295/acme/lib/commit/7f7a364c86fb7fc5f01b583b1e38ea4647385048) (tree `c98b78a8`) and [app@09a913e6](http://127.0.0.1:38295/acme/app/commit/09a913e6fe21968f7861ee340658c485279a4d9e) (tree `7e64ee41`). Other trees will need it again.');
CREATE TABLE deliveries (
	guid TEXT NOT NULL,
	event TEXT NOT NULL,
	hint TEXT NOT NULL,
	received_at DOUBLE NOT NULL,
	lane TEXT,
	"key" BIGINT,
	CONSTRAINT pk_deliveries PRIMARY KEY (guid)
);
INSERT INTO "deliveries" VALUES('2a87b0e5-7a4a-4cae-abf6-65837091c63e','push','{"installation_id":5000000006,"repository_id":5000000008,"repository_name":"acme/lib","ref":"refs/heads/offer","head_sha":"2700ae0ab7e1435eb8cfd2414398a2248593d353","sender_login":"contributor"}',1.7987615805477221012e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('8f1ffefd-cda5-4bbd-8761-76a0776af539','create','{"installation_id":5000000006,"repository_id":5000000008,"repository_name":"acme/lib","ref":"offer","sender_login":"contributor"}',1.79876158065423703193e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('317047ae-ecbd-4325-9f62-d974a6e5100f','pull_request','{"action":"opened","installation_id":5000000006,"repository_id":5000000008,"repository_name":"acme/lib","number":1,"merged":false,"head_sha":"2700ae0ab7e1435eb8cfd2414398a2248593d353","sender_login":"contributor"}',1.79876158070763492581e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('70fd7cc5-b678-40b1-8431-47d4835e66b4','push','{"installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","ref":"refs/heads/use","head_sha":"1d1b52564454b61b233db3ce1f4c1205cf90d547","sender_login":"contributor"}',1.7987615807988619805e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('dc60e17b-862a-468f-b050-5aea2768d1be','create','{"installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","ref":"use","sender_login":"contributor"}',1.79876158084400796888e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('0c0cdebe-a33f-4d05-883d-97b8a14cc022','pull_request','{"action":"opened","installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","number":1,"merged":false,"head_sha":"1d1b52564454b61b233db3ce1f4c1205cf90d547","sender_login":"contributor"}',1.79876158092633795741e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('ac0506e5-2a71-42b6-91c9-2d5dfd28fafd','push','{"installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","ref":"refs/heads/frozen","head_sha":"1fedd59d3690ce6bb164958a5c3a2dc6c17becd9","sender_login":"contributor"}',1.7987615809826760292e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('52e04abc-f5d4-4e74-8089-237f8977aa5a','create','{"installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","ref":"frozen","sender_login":"contributor"}',1.79876158101264095306e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('e55fdaa3-3f2e-47a0-b664-de0a17a24ccf','pull_request','{"action":"opened","installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","number":2,"merged":false,"head_sha":"1fedd59d3690ce6bb164958a5c3a2dc6c17becd9","sender_login":"contributor"}',1.79876158112797808648e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('4b7b2876-1850-448d-b258-f2b4655b61f5','push','{"installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","ref":"refs/heads/signed","head_sha":"9b81075e6b9477b656481a9637e386310ab88e9a","sender_login":"contributor"}',1798761581.26284,NULL,NULL);
INSERT INTO "deliveries" VALUES('a0ece4b2-1b4e-4574-b727-f1a51df2e771','create','{"installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","ref":"signed","sender_login":"contributor"}',1.79876158134279894832e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('1af01e53-9d27-487b-ade4-9b766f765880','pull_request','{"action":"opened","installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","number":3,"merged":false,"head_sha":"9b81075e6b9477b656481a9637e386310ab88e9a","sender_login":"contributor"}',1.7987615814408679008e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('2e2a9ef5-139f-45d9-a2e3-6d4dd9fe152b','issue_comment','{"action":"created","installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","number":2,"issue_version":"","comment_id":5000000088,"sender_login":"maintainer"}',1.79876158346442103393e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('5838aa70-0956-4ba2-a45b-562ff8f8def2','issue_comment','{"action":"created","installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","number":2,"issue_version":"","comment_id":5000000093,"sender_login":"maintainer"}',1798761583.98766,NULL,NULL);
INSERT INTO "deliveries" VALUES('2893eb6d-5ec8-4256-a91f-a7b41513bed1','issue_comment','{"action":"created","installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","number":3,"issue_version":"","comment_id":5000000100,"sender_login":"maintainer"}',1.7987615847399139404e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('0b31db91-8062-4ccc-abd0-3474c261024b','issue_comment','{"action":"created","installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","number":3,"issue_version":"","comment_id":5000000108,"sender_login":"maintainer"}',1.7987615853556990623e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('8e4a7090-952f-4413-97d3-1bf6b44204ae','push','{"installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","ref":"refs/heads/merge-train/next/1","head_sha":"df6828e4e8fd7cd64266bef7954f9677072ddb77","sender_login":"merge-train[bot]"}',1.79876158632507491107e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('nudge-e3e70682c2094cac629f6fbed82c07cd','push','{"action":"created","repository_id":5000000016,"ref":"refs/heads/"}',1.79876158633063507074e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('be5d5c46-bb26-4174-8f47-6755009179ef','create','{"installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","ref":"merge-train/next/1","sender_login":"merge-train[bot]"}',1.79876158635270404816e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('b0bf7dd5-bcc5-4533-be4f-52f860829ef0','check_run','{"action":"created","installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","head_sha":"df6828e4e8fd7cd64266bef7954f9677072ddb77","app_id":1002,"sender_login":"github-actions[bot]"}',1.79876158640936303139e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('994f6ef7-290c-45d8-ac51-e383e71229e6','issue_comment','{"action":"created","installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","number":3,"issue_version":"","comment_id":5000000130,"sender_login":"maintainer"}',1.79876158718421411512e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('82230fe6-22d2-4a6b-a0f6-1aae33dee5ad','issue_comment','{"action":"created","installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","number":1,"issue_version":"","comment_id":5000000136,"sender_login":"maintainer"}',1.79876158792782211296e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('4f446dd7-f010-4529-a012-da3dea6df771','push','{"installation_id":5000000006,"repository_id":5000000008,"repository_name":"acme/lib","ref":"refs/heads/merge-train/stable/2","head_sha":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","sender_login":"merge-train[bot]"}',1.79876158915948104865e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('nudge-f728b4fa42485e3a0a5d2f346baa9455','push','{"action":"created","repository_id":5000000008,"ref":"refs/heads/"}',1.79876158917679095268e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('d778ec23-8744-40da-ac92-f7229e6bfa46','create','{"installation_id":5000000006,"repository_id":5000000008,"repository_name":"acme/lib","ref":"merge-train/stable/2","sender_login":"merge-train[bot]"}',1.79876158917698311806e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('54b7a152-d1f9-477b-9ed8-98ef580ae082','check_run','{"action":"created","installation_id":5000000006,"repository_id":5000000008,"repository_name":"acme/lib","head_sha":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","app_id":1002,"sender_login":"github-actions[bot]"}',1.79876158921484208112e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('10c4c8a2-f01c-4edb-8fd1-dc8d55627eac','check_run','{"action":"completed","installation_id":5000000006,"repository_id":5000000008,"repository_name":"acme/lib","head_sha":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","app_id":1002,"sender_login":"github-actions[bot]"}',1798761589.23536,NULL,NULL);
INSERT INTO "deliveries" VALUES('b87071cc-d598-407e-a99a-04c8339511e2','check_suite','{"action":"completed","installation_id":5000000006,"repository_id":5000000008,"repository_name":"acme/lib","head_sha":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","app_id":1002,"sender_login":"github-actions[bot]"}',1.79876158926600909228e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('nudge-eb1167b367a9c3787c65c1e582e2e662','push','{"action":"created","repository_id":5000000016,"ref":"refs/heads/"}',1.79876158964711308483e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('e14643a7-947c-4f4d-8e1d-685518b44fd6','push','{"installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","ref":"refs/heads/merge-train/stable/2","head_sha":"09a913e6fe21968f7861ee340658c485279a4d9e","sender_login":"merge-train[bot]"}',1798761589.65326,NULL,NULL);
INSERT INTO "deliveries" VALUES('cd2a56c0-9373-4acc-bd38-b9bf8576dd4b','create','{"installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","ref":"merge-train/stable/2","sender_login":"merge-train[bot]"}',1.79876158970294594769e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('a337461d-5073-45bf-9a4e-cbf300a8895e','check_run','{"action":"created","installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","head_sha":"09a913e6fe21968f7861ee340658c485279a4d9e","app_id":1002,"sender_login":"github-actions[bot]"}',1.79876158980809593198e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('f513f065-145c-4df4-99a7-44aa559cd3ee','check_run','{"action":"completed","installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","head_sha":"09a913e6fe21968f7861ee340658c485279a4d9e","app_id":1002,"sender_login":"github-actions[bot]"}',1.79876158988541507725e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('4e5bdaee-e15c-4bb6-beb5-e245169b19aa','check_suite','{"action":"completed","installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","head_sha":"09a913e6fe21968f7861ee340658c485279a4d9e","app_id":1002,"sender_login":"github-actions[bot]"}',1.79876158994297409053e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('9badc0d0-e49b-4128-aa2f-28a5c8b356d5','issue_comment','{"action":"created","installation_id":5000000006,"repository_id":5000000016,"repository_name":"acme/app","number":1,"issue_version":"","comment_id":5000000173,"sender_login":"maintainer"}',1.79876159067486906051e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('83c942fc-0ac7-4de1-90c2-e1fd0d419cbe','push','{"installation_id":5000000006,"repository_id":5000000008,"repository_name":"acme/lib","ref":"refs/heads/main","head_sha":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","sender_login":"merge-train[bot]"}',1.79876159185106205941e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('9a395d4b-0d37-44bd-8e1a-038d5149664a','pull_request','{"action":"closed","installation_id":5000000006,"repository_id":5000000008,"repository_name":"acme/lib","number":1,"merged":true,"head_sha":"2700ae0ab7e1435eb8cfd2414398a2248593d353","sender_login":"merge-train[bot]"}',1.79876159189365792279e+09,NULL,NULL);
INSERT INTO "deliveries" VALUES('nudge-f7c1bd874da5e709d4713d60c8a70639','push','{"action":"created","repository_id":5000000008,"ref":"refs/heads/"}',1.79876159193427610392e+09,NULL,NULL);
CREATE TABLE fragment_baselines (
	repo BIGINT NOT NULL,
	branch TEXT NOT NULL,
	baseline TEXT NOT NULL,
	CONSTRAINT pk_fragment_baselines PRIMARY KEY (repo, branch)
);
INSERT INTO "fragment_baselines" VALUES(5000000008,'main','{"commit":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","settings":{"format":null,"required_in":[],"exempt_paths":[],"exempt_labels":[],"pattern":"","schema":"","changelog":"","directory":""}}');
INSERT INTO "fragment_baselines" VALUES(5000000016,'beta','{"commit":"f4a1e42d3e55f73839dd69f6546809687d4129bb","settings":{"format":null,"required_in":[],"exempt_paths":[],"exempt_labels":[],"pattern":"","schema":"","changelog":"","directory":""}}');
INSERT INTO "fragment_baselines" VALUES(5000000016,'main','{"commit":"f4a1e42d3e55f73839dd69f6546809687d4129bb","settings":{"format":null,"required_in":[],"exempt_paths":[],"exempt_labels":[],"pattern":"","schema":"","changelog":"","directory":""}}');
INSERT INTO "fragment_baselines" VALUES(5000000016,'next','{"commit":"f4a1e42d3e55f73839dd69f6546809687d4129bb","settings":{"format":null,"required_in":[],"exempt_paths":[],"exempt_labels":[],"pattern":"","schema":"","changelog":"","directory":""}}');
CREATE TABLE installations (
	id BIGINT NOT NULL,
	listed_at DATETIME,
	sweep_wanted BOOLEAN,
	CONSTRAINT pk_installations PRIMARY KEY (id)
);
INSERT INTO "installations" VALUES(5000000006,'2026-12-31 23:59:39.201647',0);
CREATE TABLE issues (
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	issue TEXT NOT NULL,
	CONSTRAINT pk_issues PRIMARY KEY (repo, number)
);
CREATE TABLE landed_pulls (
	id INTEGER NOT NULL,
	repo BIGINT NOT NULL,
	branch TEXT NOT NULL,
	first TEXT NOT NULL,
	merge TEXT NOT NULL,
	CONSTRAINT pk_landed_pulls PRIMARY KEY (id)
);
CREATE TABLE landing_locks (
	repo BIGINT NOT NULL,
	branch TEXT NOT NULL,
	event BIGINT NOT NULL,
	"commit" TEXT NOT NULL,
	content TEXT NOT NULL,
	url TEXT,
	published BOOLEAN NOT NULL,
	CONSTRAINT pk_landing_locks PRIMARY KEY (repo, branch, event)
);
CREATE TABLE merged_access (
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	in_repo BIGINT NOT NULL,
	access INTEGER NOT NULL,
	CONSTRAINT pk_merged_access PRIMARY KEY (repo, number, in_repo)
);
CREATE TABLE merged_descriptions (
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	body TEXT NOT NULL,
	CONSTRAINT pk_merged_descriptions PRIMARY KEY (repo, number)
);
INSERT INTO "merged_descriptions" VALUES(5000000008,1,'');
CREATE TABLE outbox (
	id INTEGER NOT NULL,
	repo BIGINT NOT NULL,
	marker TEXT NOT NULL,
	letter TEXT NOT NULL,
	tried BOOLEAN NOT NULL,
	sent_at DATETIME,
	CONSTRAINT pk_outbox PRIMARY KEY (id)
);
INSERT INTO "outbox" VALUES(1,5000000016,'reply-comment-5000000088','{"marker":"reply-comment-5000000088","repo":5000000016,"to":2,"body":"`beta` is frozen. The queue is kept, and until `/merge-train unfreeze` the train lands only hotfixes and the rest of a broken unit there.","reaction":[5000000088,"+1"]}',1,'2026-12-31 23:59:43.906164');
INSERT INTO "outbox" VALUES(2,5000000016,'reply-comment-5000000093','{"marker":"reply-comment-5000000093","repo":5000000016,"to":2,"body":"Queued for `beta`:\n\n- [app#2](http://127.0.0.1:38295/acme/app/pull/2) “Frozen” at `1fedd59d`\n\n`beta` was frozen by maintainer (“the release is being cut”). Until `/merge-train unfreeze`, only `/merge-train add hotfix` lands there.","reaction":[5000000093,"+1"]}',1,'2026-12-31 23:59:44.470477');
INSERT INTO "outbox" VALUES(3,5000000016,'reply-comment-5000000100','{"marker":"reply-comment-5000000100","repo":5000000016,"to":3,"body":"Waived for `9b81075e`, until the next push:\n\n- Held: not before the release","reaction":[5000000100,"+1"]}',1,'2026-12-31 23:59:45.302671');
INSERT INTO "outbox" VALUES(4,5000000016,'reply-comment-5000000108','{"marker":"reply-comment-5000000108","repo":5000000016,"to":3,"body":"Queued for `next`:\n\n- [app#3](http://127.0.0.1:38295/acme/app/pull/3) “Signed” at `9b81075e`","reaction":[5000000108,"+1"]}',1,'2026-12-31 23:59:45.823503');
INSERT INTO "outbox" VALUES(5,5000000016,'reply-comment-5000000130','{"marker":"reply-comment-5000000130","repo":5000000016,"to":3,"body":"`gpu` is signed off for `merge-train/next/1`: [app@df6828e4](http://127.0.0.1:38295/acme/app/commit/df6828e4e8fd7cd64266bef7954f9677072ddb77) (tree `faaa9a72`). Other trees will need it again.","reaction":[5000000130,"+1"]}',1,'2026-12-31 23:59:47.615457');
INSERT INTO "outbox" VALUES(6,5000000016,'reply-comment-5000000136','{"marker":"reply-comment-5000000136","repo":5000000016,"to":1,"body":"Queued for `stable`:\n\n- [lib#1](http://127.0.0.1:38295/acme/lib/pull/1) “Offer” at `2700ae0a` with [app#1](http://127.0.0.1:38295/acme/app/pull/1) “Use” at `1d1b5256`","reaction":[5000000136,"+1"]}',1,'2026-12-31 23:59:48.476050');
INSERT INTO "outbox" VALUES(7,5000000016,'reply-comment-5000000173','{"marker":"reply-comment-5000000173","repo":5000000016,"to":1,"body":"`gpu` is signed off for `merge-train/stable/2`: [lib@7f7a364c](http://127.0.0.1:38295/acme/lib/commit/7f7a364c86fb7fc5f01b583b1e38ea4647385048) (tree `c98b78a8`) and [app@09a913e6](http://127.0.0.1:38295/acme/app/commit/09a913e6fe21968f7861ee340658c485279a4d9e) (tree `7e64ee41`). Other trees will need it again.","reaction":[5000000173,"+1"]}',1,'2026-12-31 23:59:51.102814');
INSERT INTO "outbox" VALUES(8,5000000008,'tip-7f7a364c86fb7fc5f01b583b1e38ea4647385048','{"marker":"tip-7f7a364c86fb7fc5f01b583b1e38ea4647385048","repo":5000000008,"to":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","body":"merge-train\\[bot\\], you pushed last to `main`, and it now breaks a rule.\n\n- ❌ **Broken unit: [lib#1](http://127.0.0.1:38295/acme/lib/pull/1) landed without [app#1](http://127.0.0.1:38295/acme/app/pull/1) in stable**\n\n  [lib#1](http://127.0.0.1:38295/acme/lib/pull/1) “Offer” had to go with [app#1](http://127.0.0.1:38295/acme/app/pull/1) “Use”.\n\n  **Next:** Merge [app#1](http://127.0.0.1:38295/acme/app/pull/1). Or revert [lib#1](http://127.0.0.1:38295/acme/lib/pull/1).\n\n  *From the description of [app#1](http://127.0.0.1:38295/acme/app/pull/1), line 1.*","reaction":null}',1,'2026-12-31 23:59:52.615062');
CREATE TABLE overrides (
	id INTEGER NOT NULL,
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	waiver TEXT NOT NULL,
	given_at DATETIME NOT NULL,
	CONSTRAINT pk_overrides PRIMARY KEY (id)
);
INSERT INTO "overrides" VALUES(1,5000000016,3,'{"head":"9b81075e6b9477b656481a9637e386310ab88e9a","base":"next","identities":["(''held'', '''', [], (''description'', 5000000016, 3, ''''))not before the release"],"by":"maintainer","why":"the release is out"}','2026-12-31 23:59:44.999048');
CREATE TABLE passed_posts (
	kind TEXT NOT NULL,
	id BIGINT NOT NULL,
	repo BIGINT NOT NULL,
	passed_at DATETIME NOT NULL,
	CONSTRAINT pk_passed_posts PRIMARY KEY (kind, id)
);
CREATE TABLE plan_hands (
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	value TEXT NOT NULL,
	CONSTRAINT pk_plan_hands PRIMARY KEY (repo, number)
);
CREATE TABLE plan_pages (
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	value TEXT NOT NULL,
	CONSTRAINT pk_plan_pages PRIMARY KEY (repo, number)
);
CREATE TABLE plans (
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	value TEXT NOT NULL,
	CONSTRAINT pk_plans PRIMARY KEY (repo, number)
);
CREATE TABLE port_branches (
	repo BIGINT NOT NULL,
	name TEXT NOT NULL,
	made TEXT NOT NULL,
	CONSTRAINT pk_port_branches PRIMARY KEY (repo, name)
);
CREATE TABLE port_requests (
	id INTEGER NOT NULL,
	home BIGINT NOT NULL,
	request TEXT NOT NULL,
	progress TEXT,
	CONSTRAINT pk_port_requests PRIMARY KEY (id)
);
CREATE TABLE port_watches (
	repo BIGINT NOT NULL,
	name TEXT NOT NULL,
	target TEXT NOT NULL,
	watch TEXT NOT NULL,
	CONSTRAINT pk_port_watches PRIMARY KEY (repo, name, target)
);
CREATE TABLE posted (
	repo BIGINT NOT NULL,
	"on" TEXT NOT NULL,
	name TEXT NOT NULL,
	github_id BIGINT,
	digest TEXT,
	CONSTRAINT pk_posted PRIMARY KEY (repo, "on", name)
);
INSERT INTO "posted" VALUES(5000000008,'9cca171753bb50e28ce9ffe6f53750f516c7bace','merge-train tip',5000000030,'7bd94b9a15f7c90b4cd9ab95aaf39a4e');
INSERT INTO "posted" VALUES(5000000016,'f4a1e42d3e55f73839dd69f6546809687d4129bb','merge-train tip',5000000035,'7bd94b9a15f7c90b4cd9ab95aaf39a4e');
INSERT INTO "posted" VALUES(5000000008,'2700ae0ab7e1435eb8cfd2414398a2248593d353','merge-train / main',5000000060,'4d1901077911be400dd7718512f76553');
INSERT INTO "posted" VALUES(5000000016,'1d1b52564454b61b233db3ce1f4c1205cf90d547','merge-train / main',5000000069,'e844b80d39b44d5ea6f04b6cde37adea');
INSERT INTO "posted" VALUES(5000000016,'#1','status',5000000074,'81f3f33e157834e87a74522d0691beee');
INSERT INTO "posted" VALUES(5000000016,'1fedd59d3690ce6bb164958a5c3a2dc6c17becd9','merge-train / beta',5000000076,'e915f96cc1bb815f593fea3f51d5c7a2');
INSERT INTO "posted" VALUES(5000000016,'#2','status',5000000098,'45f991e079195cffd98965bb5230e908');
INSERT INTO "posted" VALUES(5000000016,'9b81075e6b9477b656481a9637e386310ab88e9a','merge-train / next',5000000081,'2cae0bb6fab6041f647cad13a801290a');
INSERT INTO "posted" VALUES(5000000016,'#3','status',5000000086,'ad28312d569c5c14de637d81c80932c9');
INSERT INTO "posted" VALUES(5000000016,'df6828e4e8fd7cd64266bef7954f9677072ddb77','merge-train / next',5000000123,'0ada3e61de63f7eb255a7c7ea0e04dca');
INSERT INTO "posted" VALUES(5000000008,'7f7a364c86fb7fc5f01b583b1e38ea4647385048','merge-train / main',5000000151,'0ada3e61de63f7eb255a7c7ea0e04dca');
INSERT INTO "posted" VALUES(5000000016,'09a913e6fe21968f7861ee340658c485279a4d9e','merge-train / main',5000000166,'0ada3e61de63f7eb255a7c7ea0e04dca');
INSERT INTO "posted" VALUES(5000000008,'7f7a364c86fb7fc5f01b583b1e38ea4647385048','merge-train tip',5000000184,'dc490a098f022ccc7022bad204a3f36f');
CREATE TABLE pull_verdicts (
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	verdict TEXT NOT NULL,
	CONSTRAINT pk_pull_verdicts PRIMARY KEY (repo, number)
);
INSERT INTO "pull_verdicts" VALUES(5000000016,1,'{"conclusion":"success","headline":"Urgent: [lib#1](http://127.0.0.1:38295/acme/lib/pull/1) landed without it in stable","findings":[{"code":"unit_urgent","severity":2,"waived":false,"channel":"stable","about":[{"repo":5000000008,"number":1}],"title":"Urgent: [lib#1](http://127.0.0.1:38295/acme/lib/pull/1) landed without it in stable","detail":"It had to go with [lib#1](http://127.0.0.1:38295/acme/lib/pull/1) “Offer”, so that unit is broken.","step":"Merge [app#1](http://127.0.0.1:38295/acme/app/pull/1) as soon as you can.","source":"the description of [app#1](http://127.0.0.1:38295/acme/app/pull/1), line 1"}],"channels":["stable"],"unit":[{"repo":5000000016,"number":1}],"follows":[],"head":"1d1b52564454b61b233db3ce1f4c1205cf90d547","private":[],"outside":[]}');
INSERT INTO "pull_verdicts" VALUES(5000000016,2,'{"conclusion":"success","headline":"","findings":[],"channels":["beta"],"unit":[{"repo":5000000016,"number":2}],"follows":[],"head":"1fedd59d3690ce6bb164958a5c3a2dc6c17becd9","private":[],"outside":[]}');
INSERT INTO "pull_verdicts" VALUES(5000000016,3,'{"conclusion":"success","headline":"Passes by override","findings":[{"code":"held","severity":1,"waived":true,"channel":"","about":[],"title":"Held: not before the release","detail":"","step":"When it may go, remove the `Do-Not-Merge:` line.","source":"the description of [app#3](http://127.0.0.1:38295/acme/app/pull/3), line 1"}],"channels":["next"],"unit":[{"repo":5000000016,"number":3}],"follows":[],"head":"9b81075e6b9477b656481a9637e386310ab88e9a","private":[],"outside":[]}');
CREATE TABLE pulls (
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	pull TEXT NOT NULL,
	state TEXT NOT NULL,
	head_seen_at DATETIME,
	revision BIGINT NOT NULL,
	CONSTRAINT pk_pulls PRIMARY KEY (repo, number)
);
INSERT INTO "pulls" VALUES(5000000008,1,'{"key":{"repo":5000000008,"number":1},"title":"Offer","author":"contributor","body":"","state":"merged","head":"2700ae0ab7e1435eb8cfd2414398a2248593d353","head_branch":{"repo":5000000008,"name":"offer"},"base":{"repo":5000000008,"name":"main"},"base_commit":"9cca171753bb50e28ce9ffe6f53750f516c7bace","merge_commit":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","draft":false,"labels":[],"stack_base":null,"fork":"","landed":false}','merged','2026-12-31 23:59:41.199374',8);
INSERT INTO "pulls" VALUES(5000000016,1,'{"key":{"repo":5000000016,"number":1},"title":"Use","author":"contributor","body":"Take-With: lib#1\nNeeds: lib#1","state":"open","head":"1d1b52564454b61b233db3ce1f4c1205cf90d547","head_branch":{"repo":5000000016,"name":"use"},"base":{"repo":5000000016,"name":"main"},"base_commit":"f4a1e42d3e55f73839dd69f6546809687d4129bb","merge_commit":null,"draft":false,"labels":[],"stack_base":null,"fork":"","landed":false}','open','2026-12-31 23:59:41.484717',4);
INSERT INTO "pulls" VALUES(5000000016,2,'{"key":{"repo":5000000016,"number":2},"title":"Frozen","author":"contributor","body":"","state":"open","head":"1fedd59d3690ce6bb164958a5c3a2dc6c17becd9","head_branch":{"repo":5000000016,"name":"frozen"},"base":{"repo":5000000016,"name":"beta"},"base_commit":"f4a1e42d3e55f73839dd69f6546809687d4129bb","merge_commit":null,"draft":false,"labels":[],"stack_base":null,"fork":"","landed":false}','open','2026-12-31 23:59:41.484717',4);
INSERT INTO "pulls" VALUES(5000000016,3,'{"key":{"repo":5000000016,"number":3},"title":"Signed","author":"contributor","body":"Do-Not-Merge: not before the release","state":"open","head":"9b81075e6b9477b656481a9637e386310ab88e9a","head_branch":{"repo":5000000016,"name":"signed"},"base":{"repo":5000000016,"name":"next"},"base_commit":"f4a1e42d3e55f73839dd69f6546809687d4129bb","merge_commit":null,"draft":false,"labels":[],"stack_base":null,"fork":"","landed":false}','open','2026-12-31 23:59:41.815677',6);
CREATE TABLE received_commands (
	kind TEXT NOT NULL,
	id BIGINT NOT NULL,
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	is_pull BOOLEAN NOT NULL,
	author TEXT NOT NULL,
	body TEXT NOT NULL,
	url TEXT NOT NULL,
	posted_at DATETIME NOT NULL,
	seen_head TEXT,
	current_head TEXT,
	handled BOOLEAN NOT NULL,
	CONSTRAINT pk_received_commands PRIMARY KEY (kind, id)
);
INSERT INTO "received_commands" VALUES('comment',5000000088,5000000016,2,1,'maintainer','/merge-train freeze the release is being cut','http://127.0.0.1:38295/acme/app/pull/2#issuecomment-5000000088','2026-12-31 23:59:43.000000','1fedd59d3690ce6bb164958a5c3a2dc6c17becd9','1fedd59d3690ce6bb164958a5c3a2dc6c17becd9',1);
INSERT INTO "received_commands" VALUES('comment',5000000093,5000000016,2,1,'maintainer','/merge-train','http://127.0.0.1:38295/acme/app/pull/2#issuecomment-5000000093','2026-12-31 23:59:43.000000','1fedd59d3690ce6bb164958a5c3a2dc6c17becd9','1fedd59d3690ce6bb164958a5c3a2dc6c17becd9',1);
INSERT INTO "received_commands" VALUES('comment',5000000100,5000000016,3,1,'maintainer','/merge-train override the release is out','http://127.0.0.1:38295/acme/app/pull/3#issuecomment-5000000100','2026-12-31 23:59:44.000000','9b81075e6b9477b656481a9637e386310ab88e9a','9b81075e6b9477b656481a9637e386310ab88e9a',1);
INSERT INTO "received_commands" VALUES('comment',5000000108,5000000016,3,1,'maintainer','/merge-train','http://127.0.0.1:38295/acme/app/pull/3#issuecomment-5000000108','2026-12-31 23:59:45.000000','9b81075e6b9477b656481a9637e386310ab88e9a','9b81075e6b9477b656481a9637e386310ab88e9a',1);
INSERT INTO "received_commands" VALUES('comment',5000000130,5000000016,3,1,'maintainer','/merge-train sign-off gpu','http://127.0.0.1:38295/acme/app/pull/3#issuecomment-5000000130','2026-12-31 23:59:47.000000','9b81075e6b9477b656481a9637e386310ab88e9a','9b81075e6b9477b656481a9637e386310ab88e9a',1);
INSERT INTO "received_commands" VALUES('comment',5000000136,5000000016,1,1,'maintainer','/merge-train','http://127.0.0.1:38295/acme/app/pull/1#issuecomment-5000000136','2026-12-31 23:59:47.000000','1d1b52564454b61b233db3ce1f4c1205cf90d547','1d1b52564454b61b233db3ce1f4c1205cf90d547',1);
INSERT INTO "received_commands" VALUES('comment',5000000173,5000000016,1,1,'maintainer','/merge-train sign-off gpu','http://127.0.0.1:38295/acme/app/pull/1#issuecomment-5000000173','2026-12-31 23:59:50.000000','1d1b52564454b61b233db3ce1f4c1205cf90d547','1d1b52564454b61b233db3ce1f4c1205cf90d547',1);
CREATE TABLE red_branches (
	repo BIGINT NOT NULL,
	branch TEXT NOT NULL,
	CONSTRAINT pk_red_branches PRIMARY KEY (repo, branch)
);
INSERT INTO "red_branches" VALUES(5000000008,'main');
CREATE TABLE repositories (
	id BIGINT NOT NULL,
	installation BIGINT,
	left_at DATETIME,
	full_name TEXT NOT NULL,
	default_branch TEXT NOT NULL,
	private BOOLEAN NOT NULL,
	merge_methods TEXT NOT NULL,
	config_path TEXT NOT NULL,
	config BLOB,
	last_valid_config BLOB,
	commands_since DATETIME NOT NULL,
	home BIGINT,
	revision BIGINT NOT NULL,
	epoch BIGINT NOT NULL,
	sweeps_wanted BIGINT NOT NULL,
	sweeps_done BIGINT NOT NULL,
	cursors TEXT,
	CONSTRAINT pk_repositories PRIMARY KEY (id)
);
INSERT INTO "repositories" VALUES(5000000008,5000000006,NULL,'acme/lib','main',0,'["merge","squash","rebase"]','.github/merge-train.yml',X'70726F6A6563743A2061636D652F6170700A',X'70726F6A6563743A2061636D652F6170700A','2026-12-31 23:59:38.000000',5000000016,8,2,2,2,'{"pulls":null,"comments":null,"issues":null,"failures":0,"retry_at":null,"cut_off":false}');
INSERT INTO "repositories" VALUES(5000000016,5000000006,NULL,'acme/app','main',0,'["merge","squash","rebase"]','.github/merge-train.yml',X'76657273696F6E3A20310A7265706F733A207B6170703A2061636D652F6170702C206C69623A2061636D652F6C69627D0A6368616E6E656C733A0A2020737461626C653A207B6272616E636865733A207B6170703A206D61696E2C206C69623A206D61696E7D7D0A2020626574613A207B6272616E636865733A207B6170703A20626574617D7D0A20206E6578743A207B6272616E636865733A207B6170703A206E6578747D7D0A747261696E3A0A202072657175697265645F636865636B733A205B63695D0A20207369676E5F6F6666733A205B6770755D0A',X'76657273696F6E3A20310A7265706F733A207B6170703A2061636D652F6170702C206C69623A2061636D652F6C69627D0A6368616E6E656C733A0A2020737461626C653A207B6272616E636865733A207B6170703A206D61696E2C206C69623A206D61696E7D7D0A2020626574613A207B6272616E636865733A207B6170703A20626574617D7D0A20206E6578743A207B6272616E636865733A207B6170703A206E6578747D7D0A747261696E3A0A202072657175697265645F636865636B733A205B63695D0A20207369676E5F6F6666733A205B6770755D0A','2026-12-31 23:59:38.000000',5000000016,15,2,2,2,'{"pulls":null,"comments":"2026-12-31T23:59:50Z","issues":null,"failures":0,"retry_at":null,"cut_off":false}');
CREATE TABLE repository_names (
	name TEXT NOT NULL,
	repo BIGINT NOT NULL,
	CONSTRAINT pk_repository_names PRIMARY KEY (name)
);
INSERT INTO "repository_names" VALUES('acme/lib',5000000008);
INSERT INTO "repository_names" VALUES('acme/app',5000000016);
CREATE TABLE reruns (
	repo BIGINT NOT NULL,
	"commit" TEXT NOT NULL,
	asked_at DATETIME NOT NULL,
	CONSTRAINT pk_reruns PRIMARY KEY (repo, "commit")
);
CREATE TABLE rules (
	id INTEGER NOT NULL,
	repo BIGINT NOT NULL,
	rule TEXT NOT NULL,
	target_repo_name TEXT,
	declared_at DATETIME NOT NULL,
	forgotten_by TEXT,
	forgotten_at DATETIME,
	CONSTRAINT pk_rules PRIMARY KEY (id)
);
CREATE TABLE status_sections (
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	name TEXT NOT NULL,
	markdown TEXT NOT NULL,
	CONSTRAINT pk_status_sections PRIMARY KEY (repo, number, name)
);
INSERT INTO "status_sections" VALUES(5000000016,2,'train','**Train:** queued, and waiting.

`beta` was frozen by maintainer (“the release is being cut”). Until `/merge-train unfreeze`, only `/merge-train add hotfix` lands there.');
INSERT INTO "status_sections" VALUES(5000000016,3,'train','**Train:** being tested as [`merge-train/next/1`](http://127.0.0.1:38295/acme/app/tree/merge-train/next/1), first in line.

It waits for `ci`.');
INSERT INTO "status_sections" VALUES(5000000016,1,'train','**Train:** being tested as [`merge-train/stable/2`](http://127.0.0.1:38295/acme/app/tree/merge-train/stable/2), first in line. It goes with [lib#1](http://127.0.0.1:38295/acme/lib/pull/1).

Someone with write access must test this candidate, and write `/merge-train sign-off gpu`. Put the candidate''s name after that, and nothing is signed if another has taken its place.');
CREATE TABLE tip_verdicts (
	repo BIGINT NOT NULL,
	branch TEXT NOT NULL,
	verdict TEXT NOT NULL,
	CONSTRAINT pk_tip_verdicts PRIMARY KEY (repo, branch)
);
INSERT INTO "tip_verdicts" VALUES(5000000008,'main','{"conclusion":"failure","headline":"Broken unit: [lib#1](http://127.0.0.1:38295/acme/lib/pull/1) landed without [app#1](http://127.0.0.1:38295/acme/app/pull/1) in stable","findings":[{"code":"unit_broken","severity":0,"waived":false,"channel":"stable","about":[{"repo":5000000008,"number":1}],"title":"Broken unit: [lib#1](http://127.0.0.1:38295/acme/lib/pull/1) landed without [app#1](http://127.0.0.1:38295/acme/app/pull/1) in stable","detail":"[lib#1](http://127.0.0.1:38295/acme/lib/pull/1) “Offer” had to go with [app#1](http://127.0.0.1:38295/acme/app/pull/1) “Use”.","step":"Merge [app#1](http://127.0.0.1:38295/acme/app/pull/1). Or revert [lib#1](http://127.0.0.1:38295/acme/lib/pull/1).","source":"the description of [app#1](http://127.0.0.1:38295/acme/app/pull/1), line 1"}],"channels":["stable"],"unit":[],"follows":[],"head":null,"private":[],"outside":[]}');
INSERT INTO "tip_verdicts" VALUES(5000000016,'beta','{"conclusion":"success","headline":"","findings":[],"channels":["beta"],"unit":[],"follows":[],"head":null,"private":[],"outside":[]}');
INSERT INTO "tip_verdicts" VALUES(5000000016,'main','{"conclusion":"success","headline":"","findings":[],"channels":["stable"],"unit":[],"follows":[],"head":null,"private":[],"outside":[]}');
INSERT INTO "tip_verdicts" VALUES(5000000016,'next','{"conclusion":"success","headline":"","findings":[],"channels":["next"],"unit":[],"follows":[],"head":null,"private":[],"outside":[]}');
CREATE TABLE tips (
	repo BIGINT NOT NULL,
	branch TEXT NOT NULL,
	"commit" TEXT NOT NULL,
	pusher TEXT,
	CONSTRAINT pk_tips PRIMARY KEY (repo, branch)
);
INSERT INTO "tips" VALUES(5000000008,'main','7f7a364c86fb7fc5f01b583b1e38ea4647385048','merge-train[bot]');
INSERT INTO "tips" VALUES(5000000016,'beta','f4a1e42d3e55f73839dd69f6546809687d4129bb','maintainer');
INSERT INTO "tips" VALUES(5000000016,'main','f4a1e42d3e55f73839dd69f6546809687d4129bb','maintainer');
INSERT INTO "tips" VALUES(5000000016,'next','f4a1e42d3e55f73839dd69f6546809687d4129bb','maintainer');
INSERT INTO "tips" VALUES(5000000008,'offer','2700ae0ab7e1435eb8cfd2414398a2248593d353','contributor');
INSERT INTO "tips" VALUES(5000000016,'frozen','1fedd59d3690ce6bb164958a5c3a2dc6c17becd9','contributor');
INSERT INTO "tips" VALUES(5000000016,'signed','9b81075e6b9477b656481a9637e386310ab88e9a','contributor');
INSERT INTO "tips" VALUES(5000000016,'use','1d1b52564454b61b233db3ce1f4c1205cf90d547','contributor');
INSERT INTO "tips" VALUES(5000000016,'merge-train/next/1','df6828e4e8fd7cd64266bef7954f9677072ddb77','merge-train[bot]');
INSERT INTO "tips" VALUES(5000000008,'merge-train/stable/2','7f7a364c86fb7fc5f01b583b1e38ea4647385048','merge-train[bot]');
INSERT INTO "tips" VALUES(5000000016,'merge-train/stable/2','09a913e6fe21968f7861ee340658c485279a4d9e','merge-train[bot]');
CREATE TABLE train_history (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	home BIGINT NOT NULL,
	kind TEXT NOT NULL,
	at DATETIME NOT NULL,
	record TEXT NOT NULL
);
INSERT INTO "train_history" VALUES(1,5000000016,'frozen','2026-12-31 23:59:43.727945','{"kind":"frozen","at":"2026-12-31T23:59:43.727945Z","by":"maintainer","requests":[],"cause":{"code":"frozen","branch":null,"pull":null,"others":[],"checks":[],"names":["beta","maintainer"],"commit":null,"count":0,"detail":"the release is being cut","written_in":5000000016,"changes":[]},"candidate":null,"parts":[]}');
INSERT INTO "train_history" VALUES(2,5000000016,'queued','2026-12-31 23:59:44.333127','{"kind":"queued","at":"2026-12-31T23:59:44.333127Z","by":"maintainer","requests":[{"entry":1,"by":"maintainer","channel":"beta","heads":[[{"repo":5000000016,"number":2},"1fedd59d3690ce6bb164958a5c3a2dc6c17becd9"]],"priority":"normal","hotfix":false,"trial":false,"group":null}],"cause":null,"candidate":null,"parts":[]}');
INSERT INTO "train_history" VALUES(3,5000000016,'queued','2026-12-31 23:59:45.639818','{"kind":"queued","at":"2026-12-31T23:59:45.639818Z","by":"maintainer","requests":[{"entry":2,"by":"maintainer","channel":"next","heads":[[{"repo":5000000016,"number":3},"9b81075e6b9477b656481a9637e386310ab88e9a"]],"priority":"normal","hotfix":false,"trial":false,"group":null}],"cause":null,"candidate":null,"parts":[]}');
INSERT INTO "train_history" VALUES(4,5000000016,'testing','2026-12-31 23:59:46.482031','{"kind":"testing","at":"2026-12-31T23:59:46.482031Z","by":null,"requests":[{"entry":2,"by":"maintainer","channel":"next","heads":[[{"repo":5000000016,"number":3},"9b81075e6b9477b656481a9637e386310ab88e9a"]],"priority":"normal","hotfix":false,"trial":false,"group":null}],"cause":null,"candidate":"merge-train/next/1","parts":[{"branch":{"repo":5000000016,"name":"next"},"base":"f4a1e42d3e55f73839dd69f6546809687d4129bb","commit":"df6828e4e8fd7cd64266bef7954f9677072ddb77","tree":"faaa9a7208f68daae75856ce0c21e7ae7955255c","merges":[{"entry":2,"pull":{"repo":5000000016,"number":3},"head":"9b81075e6b9477b656481a9637e386310ab88e9a","commit":"df6828e4e8fd7cd64266bef7954f9677072ddb77","tree":"faaa9a7208f68daae75856ce0c21e7ae7955255c","present":false,"first":null,"bases":[]}],"checks":["ci"],"method":"merge"}]}');
INSERT INTO "train_history" VALUES(5,5000000016,'signed_off','2026-12-31 23:59:47.490792','{"kind":"signed_off","at":"2026-12-31T23:59:47.490792Z","by":"maintainer","requests":[{"entry":2,"by":"maintainer","channel":"next","heads":[[{"repo":5000000016,"number":3},"9b81075e6b9477b656481a9637e386310ab88e9a"]],"priority":"normal","hotfix":false,"trial":false,"group":null}],"cause":{"code":"sign_off","branch":null,"pull":null,"others":[],"checks":[],"names":["gpu"],"commit":null,"count":0,"detail":"","written_in":null,"changes":[]},"candidate":"merge-train/next/1","parts":[{"branch":{"repo":5000000016,"name":"next"},"base":"f4a1e42d3e55f73839dd69f6546809687d4129bb","commit":"df6828e4e8fd7cd64266bef7954f9677072ddb77","tree":"faaa9a7208f68daae75856ce0c21e7ae7955255c","merges":[{"entry":2,"pull":{"repo":5000000016,"number":3},"head":"9b81075e6b9477b656481a9637e386310ab88e9a","commit":"df6828e4e8fd7cd64266bef7954f9677072ddb77","tree":"faaa9a7208f68daae75856ce0c21e7ae7955255c","present":false,"first":null,"bases":[]}],"checks":["ci"],"method":"merge"}]}');
INSERT INTO "train_history" VALUES(6,5000000016,'queued','2026-12-31 23:59:48.310762','{"kind":"queued","at":"2026-12-31T23:59:48.310762Z","by":"maintainer","requests":[{"entry":3,"by":"maintainer","channel":"stable","heads":[[{"repo":5000000008,"number":1},"2700ae0ab7e1435eb8cfd2414398a2248593d353"],[{"repo":5000000016,"number":1},"1d1b52564454b61b233db3ce1f4c1205cf90d547"]],"priority":"normal","hotfix":false,"trial":false,"group":null}],"cause":null,"candidate":null,"parts":[]}');
INSERT INTO "train_history" VALUES(7,5000000016,'testing','2026-12-31 23:59:49.861151','{"kind":"testing","at":"2026-12-31T23:59:49.861151Z","by":null,"requests":[{"entry":3,"by":"maintainer","channel":"stable","heads":[[{"repo":5000000008,"number":1},"2700ae0ab7e1435eb8cfd2414398a2248593d353"],[{"repo":5000000016,"number":1},"1d1b52564454b61b233db3ce1f4c1205cf90d547"]],"priority":"normal","hotfix":false,"trial":false,"group":null}],"cause":null,"candidate":"merge-train/stable/2","parts":[{"branch":{"repo":5000000008,"name":"main"},"base":"9cca171753bb50e28ce9ffe6f53750f516c7bace","commit":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","tree":"c98b78a8182879f91884c9670d6cdaed543220d1","merges":[{"entry":3,"pull":{"repo":5000000008,"number":1},"head":"2700ae0ab7e1435eb8cfd2414398a2248593d353","commit":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","tree":"c98b78a8182879f91884c9670d6cdaed543220d1","present":false,"first":null,"bases":[]}],"checks":["ci"],"method":"merge"},{"branch":{"repo":5000000016,"name":"main"},"base":"f4a1e42d3e55f73839dd69f6546809687d4129bb","commit":"09a913e6fe21968f7861ee340658c485279a4d9e","tree":"7e64ee41183685175ff42014f1e87c0f60832d90","merges":[{"entry":3,"pull":{"repo":5000000016,"number":1},"head":"1d1b52564454b61b233db3ce1f4c1205cf90d547","commit":"09a913e6fe21968f7861ee340658c485279a4d9e","tree":"7e64ee41183685175ff42014f1e87c0f60832d90","present":false,"first":null,"bases":[]}],"checks":["ci"],"method":"merge"}]}');
INSERT INTO "train_history" VALUES(8,5000000016,'passed','2026-12-31 23:59:50.417213','{"kind":"passed","at":"2026-12-31T23:59:50.417213Z","by":null,"requests":[{"entry":3,"by":"maintainer","channel":"stable","heads":[[{"repo":5000000008,"number":1},"2700ae0ab7e1435eb8cfd2414398a2248593d353"],[{"repo":5000000016,"number":1},"1d1b52564454b61b233db3ce1f4c1205cf90d547"]],"priority":"normal","hotfix":false,"trial":false,"group":null}],"cause":null,"candidate":"merge-train/stable/2","parts":[{"branch":{"repo":5000000008,"name":"main"},"base":"9cca171753bb50e28ce9ffe6f53750f516c7bace","commit":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","tree":"c98b78a8182879f91884c9670d6cdaed543220d1","merges":[{"entry":3,"pull":{"repo":5000000008,"number":1},"head":"2700ae0ab7e1435eb8cfd2414398a2248593d353","commit":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","tree":"c98b78a8182879f91884c9670d6cdaed543220d1","present":false,"first":null,"bases":[]}],"checks":["ci"],"method":"merge"},{"branch":{"repo":5000000016,"name":"main"},"base":"f4a1e42d3e55f73839dd69f6546809687d4129bb","commit":"09a913e6fe21968f7861ee340658c485279a4d9e","tree":"7e64ee41183685175ff42014f1e87c0f60832d90","merges":[{"entry":3,"pull":{"repo":5000000016,"number":1},"head":"1d1b52564454b61b233db3ce1f4c1205cf90d547","commit":"09a913e6fe21968f7861ee340658c485279a4d9e","tree":"7e64ee41183685175ff42014f1e87c0f60832d90","present":false,"first":null,"bases":[]}],"checks":["ci"],"method":"merge"}]}');
INSERT INTO "train_history" VALUES(9,5000000016,'signed_off','2026-12-31 23:59:50.975366','{"kind":"signed_off","at":"2026-12-31T23:59:50.975366Z","by":"maintainer","requests":[{"entry":3,"by":"maintainer","channel":"stable","heads":[[{"repo":5000000008,"number":1},"2700ae0ab7e1435eb8cfd2414398a2248593d353"],[{"repo":5000000016,"number":1},"1d1b52564454b61b233db3ce1f4c1205cf90d547"]],"priority":"normal","hotfix":false,"trial":false,"group":null}],"cause":{"code":"sign_off","branch":null,"pull":null,"others":[],"checks":[],"names":["gpu"],"commit":null,"count":0,"detail":"","written_in":null,"changes":[]},"candidate":"merge-train/stable/2","parts":[{"branch":{"repo":5000000008,"name":"main"},"base":"9cca171753bb50e28ce9ffe6f53750f516c7bace","commit":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","tree":"c98b78a8182879f91884c9670d6cdaed543220d1","merges":[{"entry":3,"pull":{"repo":5000000008,"number":1},"head":"2700ae0ab7e1435eb8cfd2414398a2248593d353","commit":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","tree":"c98b78a8182879f91884c9670d6cdaed543220d1","present":false,"first":null,"bases":[]}],"checks":["ci"],"method":"merge"},{"branch":{"repo":5000000016,"name":"main"},"base":"f4a1e42d3e55f73839dd69f6546809687d4129bb","commit":"09a913e6fe21968f7861ee340658c485279a4d9e","tree":"7e64ee41183685175ff42014f1e87c0f60832d90","merges":[{"entry":3,"pull":{"repo":5000000016,"number":1},"head":"1d1b52564454b61b233db3ce1f4c1205cf90d547","commit":"09a913e6fe21968f7861ee340658c485279a4d9e","tree":"7e64ee41183685175ff42014f1e87c0f60832d90","present":false,"first":null,"bases":[]}],"checks":["ci"],"method":"merge"}]}');
INSERT INTO "train_history" VALUES(10,5000000016,'landing','2026-12-31 23:59:51.528169','{"kind":"landing","at":"2026-12-31T23:59:51.528169Z","by":null,"requests":[{"entry":3,"by":"maintainer","channel":"stable","heads":[[{"repo":5000000008,"number":1},"2700ae0ab7e1435eb8cfd2414398a2248593d353"],[{"repo":5000000016,"number":1},"1d1b52564454b61b233db3ce1f4c1205cf90d547"]],"priority":"normal","hotfix":false,"trial":false,"group":null}],"cause":null,"candidate":"merge-train/stable/2","parts":[{"branch":{"repo":5000000008,"name":"main"},"base":"9cca171753bb50e28ce9ffe6f53750f516c7bace","commit":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","tree":"c98b78a8182879f91884c9670d6cdaed543220d1","merges":[{"entry":3,"pull":{"repo":5000000008,"number":1},"head":"2700ae0ab7e1435eb8cfd2414398a2248593d353","commit":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","tree":"c98b78a8182879f91884c9670d6cdaed543220d1","present":false,"first":null,"bases":[]}],"checks":["ci"],"method":"merge"},{"branch":{"repo":5000000016,"name":"main"},"base":"f4a1e42d3e55f73839dd69f6546809687d4129bb","commit":"09a913e6fe21968f7861ee340658c485279a4d9e","tree":"7e64ee41183685175ff42014f1e87c0f60832d90","merges":[{"entry":3,"pull":{"repo":5000000016,"number":1},"head":"1d1b52564454b61b233db3ce1f4c1205cf90d547","commit":"09a913e6fe21968f7861ee340658c485279a4d9e","tree":"7e64ee41183685175ff42014f1e87c0f60832d90","present":false,"first":null,"bases":[]}],"checks":["ci"],"method":"merge"}]}');
CREATE TABLE train_mentions (
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	event BIGINT NOT NULL,
	kind TEXT NOT NULL,
	at DATETIME NOT NULL,
	CONSTRAINT pk_train_mentions PRIMARY KEY (repo, number, event)
);
INSERT INTO "train_mentions" VALUES(5000000016,2,2,'queued','2026-12-31 23:59:44.333127');
INSERT INTO "train_mentions" VALUES(5000000016,3,3,'queued','2026-12-31 23:59:45.639818');
INSERT INTO "train_mentions" VALUES(5000000016,3,4,'testing','2026-12-31 23:59:46.482031');
INSERT INTO "train_mentions" VALUES(5000000016,3,5,'signed_off','2026-12-31 23:59:47.490792');
INSERT INTO "train_mentions" VALUES(5000000008,1,6,'queued','2026-12-31 23:59:48.310762');
INSERT INTO "train_mentions" VALUES(5000000016,1,6,'queued','2026-12-31 23:59:48.310762');
INSERT INTO "train_mentions" VALUES(5000000008,1,7,'testing','2026-12-31 23:59:49.861151');
INSERT INTO "train_mentions" VALUES(5000000016,1,7,'testing','2026-12-31 23:59:49.861151');
INSERT INTO "train_mentions" VALUES(5000000008,1,8,'passed','2026-12-31 23:59:50.417213');
INSERT INTO "train_mentions" VALUES(5000000016,1,8,'passed','2026-12-31 23:59:50.417213');
INSERT INTO "train_mentions" VALUES(5000000008,1,9,'signed_off','2026-12-31 23:59:50.975366');
INSERT INTO "train_mentions" VALUES(5000000016,1,9,'signed_off','2026-12-31 23:59:50.975366');
INSERT INTO "train_mentions" VALUES(5000000008,1,10,'landing','2026-12-31 23:59:51.528169');
INSERT INTO "train_mentions" VALUES(5000000016,1,10,'landing','2026-12-31 23:59:51.528169');
CREATE TABLE trains (
	home BIGINT NOT NULL,
	state TEXT NOT NULL,
	CONSTRAINT pk_trains PRIMARY KEY (home)
);
INSERT INTO "trains" VALUES(5000000016,'{"entries":[{"id":1,"members":[{"pull":{"repo":5000000016,"number":2},"head":"1fedd59d3690ce6bb164958a5c3a2dc6c17becd9","branch":{"repo":5000000016,"name":"beta"},"base":"beta","rules":[],"title":"Frozen","commits":1,"as_merge":false,"follows":[]}],"channel":"beta","by":"maintainer","at":"2026-12-31T23:59:44.289290Z","priority":"normal","hotfix":false,"trial":false,"group":null,"place":1,"waits":[],"urgent":false,"final":false,"clash":[],"doubt":null,"stall":null,"cancellations":0,"salt":0,"just_met":[]},{"id":2,"members":[{"pull":{"repo":5000000016,"number":3},"head":"9b81075e6b9477b656481a9637e386310ab88e9a","branch":{"repo":5000000016,"name":"next"},"base":"next","rules":["hold 5000000016:3:"],"title":"Signed","commits":1,"as_merge":false,"follows":[]}],"channel":"next","by":"maintainer","at":"2026-12-31T23:59:45.615637Z","priority":"normal","hotfix":false,"trial":false,"group":null,"place":2,"waits":[],"urgent":false,"final":false,"clash":[],"doubt":null,"stall":null,"cancellations":0,"salt":0,"just_met":[]},{"id":3,"members":[{"pull":{"repo":5000000008,"number":1},"head":"2700ae0ab7e1435eb8cfd2414398a2248593d353","branch":{"repo":5000000008,"name":"main"},"base":"main","rules":["take_with 5000000008:1: 5000000016:1:"],"title":"Offer","commits":1,"as_merge":false,"follows":[]},{"pull":{"repo":5000000016,"number":1},"head":"1d1b52564454b61b233db3ce1f4c1205cf90d547","branch":{"repo":5000000016,"name":"main"},"base":"main","rules":["take_with 5000000008:1: 5000000016:1:"],"title":"Use","commits":1,"as_merge":false,"follows":[]}],"channel":"stable","by":"maintainer","at":"2026-12-31T23:59:48.268929Z","priority":"normal","hotfix":false,"trial":false,"group":null,"place":3,"waits":[],"urgent":false,"final":false,"clash":[],"doubt":null,"stall":null,"cancellations":0,"salt":0,"just_met":[]}],"candidates":[{"id":1,"name":"merge-train/next/1","entries":[2],"parts":[{"branch":{"repo":5000000016,"name":"next"},"base":"f4a1e42d3e55f73839dd69f6546809687d4129bb","commit":"df6828e4e8fd7cd64266bef7954f9677072ddb77","tree":"faaa9a7208f68daae75856ce0c21e7ae7955255c","merges":[{"entry":2,"pull":{"repo":5000000016,"number":3},"head":"9b81075e6b9477b656481a9637e386310ab88e9a","commit":"df6828e4e8fd7cd64266bef7954f9677072ddb77","tree":"faaa9a7208f68daae75856ce0c21e7ae7955255c","present":false,"first":null,"bases":[]}],"checks":["ci"],"method":"merge"}],"verdict":{"outcome":"pending","cause":{"code":"checks_pending","branch":{"repo":5000000016,"name":"next"},"pull":null,"others":[],"checks":[{"name":"ci","result":"pending","url":"http://127.0.0.1:38295/acme/app/runs/5000000121"}],"names":[],"commit":null,"count":0,"detail":"","written_in":null,"changes":[]},"run":null},"built_at":"2026-12-31T23:59:46.052815Z","pushed_at":"2026-12-31T23:59:46.466661Z","idle_since":null,"probe":false,"reused":false}],"landings":[{"candidate":{"id":2,"name":"merge-train/stable/2","entries":[3],"parts":[{"branch":{"repo":5000000008,"name":"main"},"base":"9cca171753bb50e28ce9ffe6f53750f516c7bace","commit":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","tree":"c98b78a8182879f91884c9670d6cdaed543220d1","merges":[{"entry":3,"pull":{"repo":5000000008,"number":1},"head":"2700ae0ab7e1435eb8cfd2414398a2248593d353","commit":"7f7a364c86fb7fc5f01b583b1e38ea4647385048","tree":"c98b78a8182879f91884c9670d6cdaed543220d1","present":false,"first":null,"bases":[]}],"checks":["ci"],"method":"merge"},{"branch":{"repo":5000000016,"name":"main"},"base":"f4a1e42d3e55f73839dd69f6546809687d4129bb","commit":"09a913e6fe21968f7861ee340658c485279a4d9e","tree":"7e64ee41183685175ff42014f1e87c0f60832d90","merges":[{"entry":3,"pull":{"repo":5000000016,"number":1},"head":"1d1b52564454b61b233db3ce1f4c1205cf90d547","commit":"09a913e6fe21968f7861ee340658c485279a4d9e","tree":"7e64ee41183685175ff42014f1e87c0f60832d90","present":false,"first":null,"bases":[]}],"checks":["ci"],"method":"merge"}],"verdict":{"outcome":"passed","cause":null,"run":null},"built_at":"2026-12-31T23:59:48.953091Z","pushed_at":"2026-12-31T23:59:49.818402Z","idle_since":"2026-12-31T23:59:50.432905Z","probe":false,"reused":false},"order":[{"repo":5000000008,"name":"main"},{"repo":5000000016,"name":"main"}],"moved":[[{"repo":5000000008,"name":"main"},"7f7a364c86fb7fc5f01b583b1e38ea4647385048"]],"children":[],"by_api":[]}],"freezes":[{"channel":"beta","by":"maintainer","why":"the release is being cut","at":"2026-12-31T23:59:43.691476Z","cause":null,"repo":5000000016}],"holds":[],"pauses":[],"blames":[],"sign_offs":[{"trees":"8909e6e69e81ad152b5cb018f0affd47","name":"gpu","by":"maintainer","landed":[]},{"trees":"25c9555f2dd57fa7386346403eb19ae2","name":"gpu","by":"maintainer","landed":[]}],"verdicts":[["149c96036930760a18ea6de56d756e58",{"outcome":"passed","cause":null,"run":{"name":"merge-train/stable/2","commits":[[{"repo":5000000008,"name":"main"},"7f7a364c86fb7fc5f01b583b1e38ea4647385048"],[{"repo":5000000016,"name":"main"},"09a913e6fe21968f7861ee340658c485279a4d9e"]]}}]],"record":"","arrivals":[],"tracks":[[{"repo":5000000008,"name":"main"},{"tip":"9cca171753bb50e28ce9ffe6f53750f516c7bace","channels":["stable"],"slots":4,"checks":["ci"],"sign_offs":["gpu"],"batches":true,"reuses":true,"method":"merge","timeout":21600}],[{"repo":5000000016,"name":"beta"},{"tip":"f4a1e42d3e55f73839dd69f6546809687d4129bb","channels":["beta"],"slots":4,"checks":["ci"],"sign_offs":["gpu"],"batches":true,"reuses":true,"method":"merge","timeout":21600}],[{"repo":5000000016,"name":"main"},{"tip":"f4a1e42d3e55f73839dd69f6546809687d4129bb","channels":["stable"],"slots":4,"checks":["ci"],"sign_offs":["gpu"],"batches":true,"reuses":true,"method":"merge","timeout":21600}],[{"repo":5000000016,"name":"next"},{"tip":"f4a1e42d3e55f73839dd69f6546809687d4129bb","channels":["next"],"slots":4,"checks":["ci"],"sign_offs":["gpu"],"batches":true,"reuses":true,"method":"merge","timeout":21600}]],"entry_count":3,"candidate_count":2,"place_count":3}');
CREATE TABLE whereabouts (
	repo BIGINT NOT NULL,
	number BIGINT NOT NULL,
	found TEXT NOT NULL,
	CONSTRAINT pk_whereabouts PRIMARY KEY (repo, number)
);
CREATE TABLE work (
	lane TEXT NOT NULL,
	"key" BIGINT NOT NULL,
	due DOUBLE,
	not_before DOUBLE NOT NULL,
	leased_until DOUBLE,
	token BIGINT NOT NULL,
	failures INTEGER NOT NULL,
	event_at DOUBLE,
	CONSTRAINT pk_work PRIMARY KEY (lane, "key")
);
INSERT INTO "work" VALUES('installation',0,2.79876157913568115228e+09,0.0,NULL,1798761578533376,0,NULL);
INSERT INTO "work" VALUES('prune',0,1.79876157853339409828e+09,0.0,NULL,1798761578533394,0,NULL);
INSERT INTO "work" VALUES('installation',5000000006,NULL,0.0,NULL,1798761578696151,0,NULL);
INSERT INTO "work" VALUES('refresh',5000000008,NULL,0.0,NULL,1798761578939392,0,NULL);
INSERT INTO "work" VALUES('refresh',5000000016,NULL,0.0,NULL,1798761578940672,0,NULL);
INSERT INTO "work" VALUES('membership',0,NULL,0.0,NULL,1798761579589790,0,NULL);
INSERT INTO "work" VALUES('audit',5000000016,1.7987615796822481155e+09,0.0,NULL,1798761579682248,0,1.7987615805477221012e+09);
INSERT INTO "work" VALUES('checks',5000000016,NULL,0.0,NULL,1798761579682290,0,NULL);
INSERT INTO "work" VALUES('train',5000000016,1.79876159203129410745e+09,0.0,1.79876160701636409757e+09,1798761579682293,0,1.79876159185106205941e+09);
INSERT INTO "work" VALUES('whereabouts',5000000016,1.79876158240360188482e+09,0.0,NULL,1798761580403602,0,NULL);
CREATE INDEX ix_work_leased_until ON work (leased_until);
CREATE INDEX ix_work_due ON work (due);
CREATE INDEX ix_deliveries_lane_key_received_at ON deliveries (lane, "key", received_at);
CREATE INDEX ix_repositories_installation ON repositories (installation);
CREATE INDEX ix_repositories_home ON repositories (home);
CREATE INDEX ix_repository_names_repo ON repository_names (repo);
CREATE INDEX ix_landing_locks_event ON landing_locks (event);
CREATE INDEX ix_landing_locks_repo_published ON landing_locks (repo, published);
CREATE INDEX ix_train_history_home_id ON train_history (home, id);
CREATE INDEX ix_landed_pulls_repo_first ON landed_pulls (repo, first);
CREATE INDEX ix_pulls_repo_revision ON pulls (repo, revision);
CREATE INDEX ix_outbox_repo_sent_at ON outbox (repo, sent_at);
CREATE UNIQUE INDEX ix_outbox_repo_marker ON outbox (repo, marker);
CREATE INDEX ix_port_requests_home ON port_requests (home);
CREATE INDEX ix_rules_repo ON rules (repo);
CREATE INDEX ix_overrides_repo ON overrides (repo);
CREATE INDEX ix_received_commands_repo_handled ON received_commands (repo, handled);
CREATE INDEX ix_passed_posts_repo ON passed_posts (repo);
CREATE INDEX ix_command_log_author_posted_at ON command_log (author, posted_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('train_history',10);
COMMIT;
