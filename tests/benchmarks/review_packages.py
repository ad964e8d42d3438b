"""Published packages in five languages, fetched through each registry's own client."""

import json
import os
import sys
import zipfile
from pathlib import Path

from support.toolchains import cached, npm_package, sh

# The rules were adjusted after reading their alarms on these...
TUNING = {
    "npm": ["express@4.21.2", "fastify@5.2.0", "knex@3.1.0", "pg@8.13.1", "nodemailer@6.9.16"],
    "PyPI": [
        "flask==3.1.0",
        "requests==2.32.3",
        "celery==5.4.0",
        "paramiko==3.5.0",
        "peewee-migrate==1.13.0",
    ],
    "Go": ["github.com/gin-gonic/gin@v1.10.0", "github.com/lib/pq@v1.10.9", "golang.org/x/oauth2@v0.24.0"],
    "Cargo": ["reqwest@0.12.9", "rusqlite@0.32.1"],
    "Maven": ["com.zaxxer:HikariCP:5.1.0", "org.apache.httpcomponents:httpclient:4.5.14"],
}
# ...and not after reading those on these.
HELD_OUT = {
    "npm": ["koa@2.15.3", "mongoose@8.9.2", "undici@6.21.0", "mysql2@3.12.0", "jsonwebtoken@9.0.2"],
    "PyPI": ["httpx==0.28.1", "fastapi==0.115.6", "scrapy==2.12.0", "alembic==1.14.0", "boto3==1.35.90"],
    "Go": [
        "github.com/labstack/echo/v4@v4.13.3",
        "github.com/go-sql-driver/mysql@v1.8.1",
        "gorm.io/gorm@v1.25.12",
    ],
    "Cargo": ["axum@0.7.9", "lettre@0.11.11", "tokio-postgres@0.7.12", "ureq@2.12.1"],
    "Maven": [
        "com.squareup.retrofit2:retrofit:2.11.0",
        "org.mybatis:mybatis:3.5.17",
        "com.auth0:java-jwt:4.4.0",
    ],
}


def _from_pypi(package):
    def build(folder):
        flags = ("--no-deps", "--no-compile", "--only-binary", ":all:", "--target", folder / "files")
        sh(sys.executable, "-m", "pip", "install", *flags, package, cwd=folder)

    return cached("wheel", [package], build) / "files"


def _from_go(package):
    def build(folder):
        environ = os.environ | {"GOMODCACHE": str(folder / "modules"), "GOFLAGS": "-modcacherw"}
        listing = json.loads(sh("go", "mod", "download", "-json", package, cwd=folder, env=environ))
        Path(listing["Dir"]).rename(folder / "files")

    return cached("module", [package], build) / "files"


def _from_crates(package):
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    pattern = f"registry/src/*/{package.replace('@', '-')}"
    if not any(home.glob(pattern)):
        name, version = package.split("@")

        def build(folder):
            manifest = f'[package]\nname = "a"\n[lib]\npath = "a.rs"\n[dependencies]\n{name} = "={version}"\n'
            (folder / "Cargo.toml").write_text(manifest)

        sh("cargo", "fetch", cwd=cached("crate", [package], build))
    return next(home.glob(pattern))


def _from_maven(package):
    def build(folder):
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
        sh("mvn", "-B", "-q", goal, f"-Dartifact={package}:jar:sources", "-DoutputDirectory=.", cwd=folder)
        with zipfile.ZipFile(next(folder.glob("*.jar"))) as sources:
            sources.extractall(folder / "files")

    return cached("sources", [package], build) / "files"


FETCH = {
    "npm": npm_package,
    "PyPI": _from_pypi,
    "Go": _from_go,
    "Cargo": _from_crates,
    "Maven": _from_maven,
}
