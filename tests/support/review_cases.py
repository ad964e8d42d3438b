"""Faults for the review to find, and look-alikes for it to leave alone.

A snippet is the body of a function, unless it starts with `^`. `»` marks the line to be reported.
"""

# ruff: noqa: E501 - a case reads best on one line

import string

from support.reviewing import conflict, password, private_key, token

FRAMES = {
    "ts": 'import { exec, execSync, spawn } from "node:child_process";\n{top}\nexport async function planted(name: string, el: any) {\n{body}\n}\n',
    "jsx": "{top}\nexport function Planted({ name, el }) {\n{body}\n}\n",
    "py": "import os, pickle, subprocess\nimport yaml\n{top}\ndef planted(name, db):\n{body}\n",
    "go": "package p\n{top}\nfunc planted(w http.ResponseWriter, name string) {\n{body}\n}\n",
    "rs": "{top}\nfn planted(name: &str) {\n{body}\n}\n",
    "java": "class Planted {\n{top}\nvoid planted(String name) throws Exception {\n{body}\n}\n}\n",
}  # fmt: skip

CODE = {
    "eval": {
        "ts": ["eval(name);", "const f = new Function('a', name);", "window.eval(`f(${name})`);",
               "vm.runInNewContext(name, {});", "setTimeout(name + '()', 1);"],
        "py": ["eval(name)", "exec(f'x = {name}')"],
        "java": ["ScriptEngine engine = make();\n»engine.eval(name);"],
    },
    "shell-injection": {
        "ts": ["exec(`ls ${name}`);", "execSync('rm -rf ' + name);", "spawn('sh', ['-c', `cat ${name}`]);",
               "const line = `git log ${name}`;\n»execSync(line);", "spawn(`ls ${name}`, { shell: true });"],
        "py": ["os.system('ls ' + name)", "subprocess.run(f'ls {name}', shell=True)", "os.popen('ls %s' % name)",
               "line = 'ls {}'.format(name)\n»subprocess.check_output(line, shell=True)",
               "subprocess.run(['bash', '-c', f'ls {name}'])", "subprocess.Popen(name, shell=True)"],
        "go": ['exec.Command("sh", "-c", "ls "+name).Run()',
               'exec.CommandContext(ctx, "bash", "-c", fmt.Sprintf("ls %s", name))'],
        "rs": ['Command::new("sh").arg("-c").arg(format!("ls {}", name)).status();',
               'Command::new("bash").args(["-c", &format!("ls {name}")]).status();'],
        "java": ['Runtime.getRuntime().exec("ls " + name);', 'new ProcessBuilder("sh", "-c", "ls " + name).start();'],
    },
    "sql-injection": {
        "ts": ["db.query(`SELECT * FROM users WHERE id = ${name}`);",
               "const q = \"SELECT id FROM users WHERE name = '\" + name + \"'\";",
               "prisma.$queryRawUnsafe(`SELECT * FROM t ORDER BY ${name}`);", "users.whereRaw(`id = ${req.params.id}`);"],
        "py": ["db.execute(f\"SELECT * FROM users WHERE name = '{name}'\")",
               "db.execute('DELETE FROM users WHERE id = %s' % name)",
               "q = \"update users set seen = 1 where name = '{}'\".format(name)\ndb.execute(q)",
               "q = 'SELECT * FROM users WHERE 1 = 1'\nq += ' AND id = ' + name\n»db.execute(q)",
               "db.execute(f'SELECT * FROM {name}')"],
        "go": ['db.Query("SELECT * FROM users WHERE id = " + name)',
               "q := fmt.Sprintf(\"DELETE FROM users WHERE name = '%s'\", name)\ndb.ExecContext(ctx, q)"],
        "rs": ["sqlx::query(&format!(\"SELECT * FROM users WHERE name = '{}'\", name));",
               'let q = format!("DELETE FROM users WHERE id = {name}");\nconn.execute(&q, []);'],
        "java": ["stmt.executeQuery(\"SELECT * FROM users WHERE name = '\" + name + \"'\");",
                 "String q = String.format(\"INSERT INTO log (who) VALUES ('%s')\", name);"],
    },
    "tls-off": {
        "ts": ["new https.Agent({ rejectUnauthorized: false });", "process.env.NODE_TLS_REJECT_UNAUTHORIZED = '0';"],
        "py": ["requests.get(name, verify=False)", "httpx.Client(verify=False)", "session.verify = False",
               "context = ssl._create_unverified_context()", "context.verify_mode = ssl.CERT_NONE"],
        "go": ["c := &tls.Config{InsecureSkipVerify: true}", "c.InsecureSkipVerify = true"],
        "rs": ["Client::builder()\n»    .danger_accept_invalid_certs(true)\n    .build();",
               "builder.set_verify(SslVerifyMode::NONE);"],
        "java": ["b.setSSLHostnameVerifier(NoopHostnameVerifier.INSTANCE);", "c.setHostnameVerifier((h, s) -> true);",
                 "^public void checkServerTrusted(X509Certificate[] chain, String type) {}"],
    },
    "unsafe-deserialization": {
        "ts": ["const s = require('node-serialize');\n»s.unserialize(name);"],
        "py": ["pickle.loads(name)", "yaml.load(name)", "yaml.load(name, Loader=yaml.UnsafeLoader)",
               "torch.load(name, weights_only=False)", "from pickle import loads\n»loads(name)"],
        "rs": ["let v = unsafe { rkyv::access_unchecked::<T>(bytes) };"],
        "java": ["Object o = new ObjectInputStream(socket.getInputStream()).readObject();"],
    },
    "raw-html": {
        "ts": ["el.innerHTML = name;", "el.innerHTML += `<li>${name}</li>`;", "el.insertAdjacentHTML('beforeend', name);",
               "document.write(name);", "res.send(`<h1>Hello ${name}</h1>`);"],
        "jsx": ["return <div dangerouslySetInnerHTML={{ __html: name }} />;"],
        "py": ["return mark_safe(f'<b>{name}</b>')", "return render_template_string('Hi ' + name)",
               "return HttpResponse('<p>%s</p>' % name)"],
        "go": ["x := template.HTML(name)", 'fmt.Fprintf(w, "<h1>%s</h1>", name)',
               'w.Write([]byte("<b>" + name + "</b>"))'],
        "rs": ['Html(format!("<h1>{}</h1>", name));', "element.set_inner_html(name);"],
        "java": ['response.getWriter().println("<h1>" + name + "</h1>");'],
    },
    "skipped-test": {
        "ts": ["it.skip('adds', () => {});", "xit('adds', () => {});", "describe.skip('cart', () => {});",
               "test('adds', { skip: true }, () => {});"],
        "py": ["^@pytest.mark.skip(reason='later')\ndef test_a(): assert a()", "^@unittest.skip('x')\nclass A: x = 1",
               "^def test_a():\n»    pytest.skip('later')", "^@pytest.mark.xfail\ndef test_a(): assert a()"],
        "go": ['^func TestA(t *testing.T) {\n»\tt.Skip("later")\n}'],
        "rs": ["^#[test]\n»#[ignore]\nfn adds() {}"],
        "java": ["^@Test\n»@Disabled\nvoid adds() {}"],
    },
    "focused-test": {
        "ts": ["it.only('adds', () => {});", "fdescribe('cart', () => {});", "test.only.each([1])('adds', () => {});"],
        "go": ['FIt("adds", func() {})'],
    },
    "empty-handler": {
        "ts": ["try { run(); } catch {}", "try {\n  run();\n»} catch (error) {\n}", "run().catch(() => {});"],
        "py": ["try:\n    run()\n»except Exception:\n    pass", "try:\n    run()\n»except:\n    ..."],
        "go": ["if err := run(); err != nil {\n}", "defer func() { _ = recover() }()"],
        "rs": ["match run() {\n    Ok(v) => show(v),\n»    Err(_) => {}\n}", "if let Err(_) = run() {}"],
        "java": ["try { run(); } catch (IOException e) {}"],
    },
    "stub": {
        "ts": ["throw new Error('Not implemented');", "// TODO: implement", "// ... rest of the code unchanged"],
        "py": ["raise NotImplementedError", "pass  # TODO", "# TODO: compute the total\npass"],
        "go": ['panic("not implemented")'],
        "rs": ["todo!()", "unimplemented!()"],
        "java": ['throw new UnsupportedOperationException("Not implemented yet");'],
    },
    "debugger": {
        "ts": ["debugger;"],
        "py": ["breakpoint()", "import pdb; pdb.set_trace()"],
        "go": ["runtime.Breakpoint()"],
        "rs": ["dbg!(name);"],
        "java": ["Thread.dumpStack();"],
    },
    "suppression": {
        "ts": ["// @ts-ignore\nrun();", "// @ts-expect-error later\nrun();", "^// @ts-nocheck", "run(name as any);",
               "run(name as unknown as number);", "run(<any>name);", "// eslint-disable-next-line no-x\nrun();",
               "run(); // eslint-disable-line", "^/* eslint-disable */", "// biome-ignore lint/a/b: why\nrun();"],
        "py": ["run()  # type: ignore[arg-type]", "run()  # noqa: E501", "^# mypy: ignore-errors",
               "run()  # pyright: ignore", "run(cast(Any, name))"],
        "go": ["run() //nolint:errcheck"],
        "rs": ["^#[allow(dead_code)]\nfn a() {}", "^#![allow(unused)]"],
        "java": ['^@SuppressWarnings("unchecked")\nvoid a() {}'],
    },
}  # fmt: skip

HARMLESS = {
    "ts": [
        "const help = 'never use eval(x)'; // nor eval(name)", "eval('1 + 1');", "model.eval(name);", "setTimeout(name, 1);",
        "const found = pattern.exec(name);", "exec('ls -l');", "exec(`ls ${ROOT_DIR}`);", "spawn('ls', [name]);",
        "const dir = 'build';\nexec(`ls ${dir}`);", "exec(`ls ${shellQuote(name)}`);",
        "db.query('SELECT * FROM users WHERE id = $1', [name]);", "sql`SELECT * FROM users WHERE id = ${name}`;",
        "db.query(`SELECT * FROM t WHERE id IN (${ids.map(() => '?').join(',')})`, ids);",
        "log(`Select a file from ${name}`);", "el.innerHTML = '';", "el.innerHTML = DOMPurify.sanitize(name);",
        "el.textContent = name;", "new https.Agent({ rejectUnauthorized: true });",
        "if (options.insecure) agent.rejectUnauthorized = false;", "try { run(); } catch { /* it may be gone */ }",
        "test.skip(isWindows, 'needs links');", "fit(model, data);", "const text = '// @ts-ignore';",
        "// we no longer need @ts-ignore here", "const x = name as const;", "const word = 'debugger';",
        "if (name) { throw new Error('Not implemented'); }", "const token = 'identifier';", "packet.write('native_password', 'latin1');",
        "const password = process.env.PASSWORD;", "const apiKey = 'YOUR_API_KEY_HERE';",
        "const labels = { password: 'Enter your password', secret: 'Secret' };", "const password = '#password-2';",
        "const url = `postgres://app:${password}@db/app`;", "const url = 'postgres://user:password@localhost/app';",
        "const tokenKey = 'auth_token_storage_key_v2';", "const secret = 'tls-cert-v2';",
        "const alphabetKey = 'abcdefghijklmnopqrstuvwxyz0123456789';",
        "const header = '-----BEGIN RSA PRIVATE KEY-----';", "const id = 'AKIAIOSFODNN7' + 'EXAMPLE';",
    ],
    "py": [
        "ast.literal_eval(name)", "model.eval()", "subprocess.run(['ls', name])", "subprocess.run('ls', shell=True)",
        "os.system('ls ' + shlex.quote(name))", "db.execute('SELECT * FROM t WHERE id = %s', (name,))",
        "db.execute(f'SELECT * FROM {TABLE} WHERE id = ?', (name,))", "db.execute('SELECT * FROM t LIMIT %d' % name)",
        "marks = ','.join('?' * len(name))\ndb.execute(f'SELECT * FROM t WHERE id IN ({marks})', name)",
        "yaml.load(name, Loader=yaml.SafeLoader)", "yaml.safe_load(name)", "jwt.decode(name, verify=False)",
        "if not verify:\n    context.verify_mode = ssl.CERT_NONE", "return mark_safe('<br>')",
        "try:\n    run()\nexcept KeyError:\n    pass", "try:\n    run()\nexcept Exception:\n    pass  # best effort",
        "^class Base:\n    def run(self):\n        raise NotImplementedError", "text = '# type: ignore'",
        "^@pytest.mark.skipif(WINDOWS, reason='links')\ndef test_a(): assert a()", "password = os.environ['PASSWORD']",
        "password = password1", "password = password.encode('latin1')", "SECRET_KEY = os.getenv('SECRET_KEY', '')", "connect(password=name, token=None)",
    ],
    "go": [
        'exec.Command("ls", name)', 'exec.Command("sh", "-c", "ls")', 'db.Query("SELECT * FROM t WHERE id = $1", name)',
        "c := &tls.Config{InsecureSkipVerify: insecure}", 'fmt.Fprintf(w, "<b>%s</b>", html.EscapeString(name))',
        '^func TestA(t *testing.T) {\n\tif testing.Short() {\n\t\tt.Skip("slow")\n\t}\n}',
        "if err != nil {\n\treturn\n}",
    ],
    "rs": [
        'Command::new("git").arg("-c").arg(name);', 'conn.execute("DELETE FROM t WHERE id = ?1", [name]);',
        "builder.danger_accept_invalid_certs(false);", "match name {\n    _ => unimplemented!(),\n}",
    ],
    "java": [
        'c.prepareStatement("SELECT * FROM t WHERE id = ?");', 'c.prepareStatement("SELECT * FROM " + TABLE);',
        "try { run(); } catch (IOException ignored) {}", "throw new UnsupportedOperationException();",
    ],
    "env": ["DB_PASSWORD=\nAPI_KEY=${API_KEY}\nSECRET_KEY=changeme\nTOKEN=<your token>\nPASSWORD_MIN_LENGTH=12"],
    "yml": ["password: ${{ secrets.PASSWORD }}\nsecret: my-app-tls\npassword: !vault x1\ntoken: write"],
    "json": ['{"password": "Passwort", "integrity": "sha512-' + token(86) + '=="}'],
    "md": ["Title\n" + "=" * 7, "```\n" + conflict() + "```"],
}  # fmt: skip


def secrets(seed=0):
    """(rule, extension, snippet)"""
    key, word = token(36, seed=seed), password(seed)
    hexadecimal, upper = token(32, "0123456789abcdef", seed), string.ascii_uppercase + "234567"
    plain = [
        ("ts", f'const apiKey: string = "{key}";'),
        ("ts", f"const config = {{ clientSecret: '{hexadecimal}' }};"),
        ("ts", f'const secret = process.env.JWT_SECRET || "{key}";'),
        ("ts", f'fetch(url, {{ headers: {{ Authorization: "Bearer {key}" }} }});'),
        ("ts", f'use("ghp_{key}");'),
        ("ts", f'use("sk_live_{token(24, seed=seed)}");'),
        ("py", f'password: str = "{word}"'),
        ("py", f'connect(user="app", password="{word}")'),
        ("py", f'key = os.getenv("API_TOKEN", "{key}")'),
        ("py", f'use("AKIA{token(16, upper, seed)}")'),
        ("py", f'use("xoxb-{token(11, "2468013579", seed)}-{token(12, "2468013579", seed)}-{key[:24]}")'),
        ("go", f'dbPassword := "{word}"'),
        ("go", f'^var authToken string = "{key}"'),
        ("rs", f'^const API_KEY: &str = "{key}";'),
        ("rs", f'let password = String::from("{word}");'),
        ("java", f'^private static final String SECRET_KEY = "{key}";'),
        ("java", f'source.setPassword("{word}");'),
        ("ts", f"jwt.sign(payload, '{key}');"),
        ("py", f'smtp.login("mailer", "{word}")'),
        ("py", f'client_secret: Final[str] = (\n»    "{key}"\n)'),
        ("yml", f"- name: DB_PASSWORD\n»  value: {word}"),
        ("ts", f'const key = "{key}";'),
        ("md", f"api_key: {key}"),
        ("env", f"DB_PASSWORD={word}"),
        ("env", f"export STRIPE_KEY={key}"),
        ("yml", f"database:\n»  password: {word}"),
        ("yml", f"api_key: '{hexadecimal}'"),
        ("json", f'{{\n»  "accessToken": "{key}"\n}}'),
        ("properties", f"spring.datasource.password={word}"),
        ("xml", f"<password>{word.replace('&', '!')}</password>"),
    ]
    return [
        *(("secret", *case) for case in plain),
        ("url-password", "py", f'url = "postgres://app:{token(14, seed=seed)}@db.internal:5432/app"'),
        ("url-password", "env", f"REDIS_URL=redis://:{word}@cache:6379"),
        ("url-password", "go", f'sql.Open("mysql", "root:{word}@tcp(db:3306)/shop")'),
        ("private-key", "pem", private_key(seed)),
        ("private-key", "json", '{"key": "' + private_key(seed, "\\n") + '"}'),
    ]


def faults(seed=0):
    """(rule, extension, snippet)"""
    listed = [(rule, ext, code) for rule, by in CODE.items() for ext, codes in by.items() for code in codes]
    return [
        *listed,
        *secrets(seed),
        ("conflict-marker", "md", conflict()),
        ("conflict-marker", "ts", "^" + conflict()),
    ]


def framed(extension, snippet):
    """A whole file with the snippet in it, and the line to be reported."""
    at_top, code = snippet.startswith("^"), snippet.removeprefix("^")
    code = code if "»" in code else f"»{code}"
    if extension in FRAMES:
        idle = "    return" if extension == "py" else ""
        body = idle if at_top else "\n".join(f"    {line}" for line in code.split("\n"))
        code = FRAMES[extension].replace("{top}", code if at_top else "").replace("{body}", body)
    return code.replace("»", "") + "\n", code[: code.index("»")].count("\n") + 1
