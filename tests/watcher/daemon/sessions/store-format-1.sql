-- A session as format 1 stores it. Never edit this: every later version must open it.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE parts (
    session TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, texts TEXT NOT NULL,
    PRIMARY KEY (session, key)
);
INSERT INTO "parts" VALUES('''id''','["", "parked", ""]','[[9, "tsc", ["caf\udce9/\u9519.ts", 2, 3, "TS1", "wrong", "warning", true], "d3461d949e76d02c48dd43aa", "open", "edit", ["", "sub"], [["lib.ts", 5]], false]]','["d3461d949e76d02c48dd43aa"]');
INSERT INTO "parts" VALUES('''id''','["", "silenced", ""]','[[["caf\udce9/\u9519.ts", 2, 3, "TS1", "wrong", "warning", true], "a.ts", 1, "@ts-ignore", 4]]','[]');
INSERT INTO "parts" VALUES('''id''','["tsc", "blind", ""]','{"c.ts": "b8e1dda3ac0aa3820ad2990b", "d.ts": null}','["b8e1dda3ac0aa3820ad2990b"]');
INSERT INTO "parts" VALUES('''id''','["tsc", "settings", ""]','{"tsconfig.json": "bf78e4a953b40eee238ca2e9"}','["bf78e4a953b40eee238ca2e9"]');
INSERT INTO "parts" VALUES('''id''','["tsc", "errors", "caf\udce9/\u9519.ts"]','[[7, "tsc", ["caf\udce9/\u9519.ts", 2, 3, "TS1", "wrong", "warning", true], "d3461d949e76d02c48dd43aa", "open", "edit", ["", "sub"], [["lib.ts", 5]], false]]','["d3461d949e76d02c48dd43aa"]');
INSERT INTO "parts" VALUES('''id''','["tsc", "errors", "b.ts"]','[[8, "tsc", ["b.ts", 2, 3, "TS1", "wrong", "warning", true], "d3461d949e76d02c48dd43aa", "baseline", "edit", ["", "sub"], [["lib.ts", 5]], true]]','["d3461d949e76d02c48dd43aa"]');
CREATE TABLE sessions (id TEXT PRIMARY KEY, used REAL NOT NULL, head TEXT NOT NULL);
INSERT INTO "sessions" VALUES('''id''',1.79819678948427867887e+09,'{"began": 1, "began_mark": ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", 3, "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"], "mark": ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", 4, "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"], "implicit": true, "counted": false, "listed": true, "commands": ["tsc"], "earlier_commands": [null, ["eslint ."]], "tracks": {"tsc": ["tsc", true, 6, ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", 3, "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"], 11, 12]}, "news": [1, 2, 3, true, ["noticed"]], "rounds": 5, "next_id": 10, "turn": {"began": 2, "simple": true, "last_event": 3, "named": {"a.ts": 4}, "shell_started": {"": 5}, "shell_calls": [[6, 7]], "said": ["said"], "refused": [[7, 8]], "reviewed": ["key"]}}');
CREATE TABLE texts (digest TEXT PRIMARY KEY, packed BLOB NOT NULL);
INSERT INTO "texts" VALUES('d3461d949e76d02c48dd43aa',X'7801CBCF4BE52A29CFE702000D2F02B1');
INSERT INTO "texts" VALUES('b8e1dda3ac0aa3820ad2990b',X'7801030000000001');
INSERT INTO "texts" VALUES('bf78e4a953b40eee238ca2e9',X'7801ABAE0500017500F9');
COMMIT;
