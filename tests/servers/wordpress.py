"""A real WordPress on MariaDB and PHP's own web server. It can make no requests of its own."""

import getpass
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import httpx
import pytest

from tests.servers.processes import answers, free_port, missing, require, running

HOME = Path(os.environ.get("TESTS_WORDPRESS_HOME", "/usr/share/wordpress"))

CONFIGURATION = """<?php
foreach (json_decode(file_get_contents(__DIR__ . '/constants.json')) as $name => $value) {
    define($name, $value);
}
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""

PLUGIN = """<?php
add_filter('pre_http_request', fn() => new WP_Error('offline', 'This site is offline.'));
add_filter('pre_wp_mail', '__return_false');
add_shortcode('crash', fn() => throw new Exception('This post cannot be rendered.'));
"""

INSTALL = """
define('WP_INSTALLING', true);
require 'wp-load.php';
require 'wp-admin/includes/upgrade.php';
wp_install('Harbour & Co', 'administrator', 'a@example.invalid', false, '', 'throwaway-pw');
foreach (['administrator', 'editor', 'author', 'subscriber'] as $role) {
    $id = username_exists($role)
        ?: wp_insert_user(['user_login' => $role, 'user_pass' => 'throwaway-pw', 'role' => $role]);
    [$passwords[$role]] =
        WP_Application_Passwords::create_new_application_password($id, ['name' => 'tests']);
}
echo json_encode($passwords);
"""


class Site:
    """Has one account per role, named after it."""

    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.passwords = json.loads(self.php(INSTALL))
        self.client = httpx.Client(
            auth=("administrator", self.passwords["administrator"]), trust_env=False, timeout=60
        )

    def php(self, code):
        return run("php", "-d", "error_reporting=E_ERROR", "-r", code, cwd=self.folder / "site")

    def sql(self, statement):
        socket = f"--socket={self.folder}/db.sock"
        return run("mariadb", "--no-defaults", socket, "--user=root", "wp", "-e", statement)

    def api(self, method, route, query=None, **fields):
        query = {"rest_route": f"/wp/v2/{route}", "context": "edit"} | (query or {})
        reply = self.client.request(method, self.url, params=query, json=fields or None)
        assert reply.is_success, reply.text
        return reply.json()

    def create(self, title, content="Words.", post_type="posts", **fields):
        """Publish a post, and return its id."""
        fields = {"title": title, "content": content, "status": "publish"} | fields
        return str(self.api("POST", post_type, **fields)["id"])

    def edit(self, id, **fields):
        self.api("POST", f"posts/{id}", **fields)

    def delete(self, id):
        self.api("DELETE", f"posts/{id}")

    def post(self, id):
        return self.api("GET", f"posts/{id}")

    def fill(self, count):
        """Add posts that were last changed long ago."""
        self.php(
            f"require 'wp-load.php'; foreach (range(1, {count}) as $n) wp_insert_post(["
            "'post_title' => \"Log $n\", 'post_content' => \"Entry $n.\", 'post_author' => 1,"
            "'post_status' => 'publish', 'post_date' => '2024-05-01 12:00:00']);"
        )

    def settings(self, role="editor", **others):
        return {"url": self.url, "username": role, "password": self.passwords[role]} | others


def run(program, *arguments, **options):
    done = subprocess.run([require(program), *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_site(folder, url):
    # Debian links parts of it to other packages, some of them optional.
    ignore = shutil.ignore_patterns("js", "wp-content", "wp-config.php", ".htaccess")
    site = shutil.copytree(HOME, folder / "site", ignore=ignore, ignore_dangling_symlinks=True)
    (plugins := site / "wp-content" / "mu-plugins").mkdir(parents=True)
    (plugins / "tests.php").write_text(PLUGIN)
    (site / "wp-config.php").write_text(CONFIGURATION)
    constants = {
        "DB_NAME": "wp",
        "DB_USER": "root",
        "DB_PASSWORD": "",
        "DB_CHARSET": "utf8mb4",
        "DB_HOST": f"localhost:{folder}/db.sock",
        "WP_HOME": url,
        "WP_SITEURL": url,
        **dict.fromkeys(["WP_HTTP_BLOCK_EXTERNAL", "DISABLE_WP_CRON"], True),
        "WP_ENVIRONMENT_TYPE": "local",  # Allows application passwords without HTTPS.
    }
    (site / "constants.json").write_text(json.dumps(constants))
    return site


@pytest.fixture(scope="session")
def wordpress_server():
    if not (HOME / "wp-load.php").exists():
        missing("wordpress")
    if "mysqli" not in run("php", "-m"):
        missing("php-mysql")
    address = f"127.0.0.1:{free_port()}"
    # Not under pytest's folder, because a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="wordpress-") as name:
        folder = Path(name)
        options = ["--no-defaults", f"--datadir={folder}/db", f"--user={getpass.getuser()}"]
        run("mariadb-install-db", *options, "--auth-root-authentication-method=normal")
        (folder / "db" / "wp").mkdir()
        options += [f"--socket={folder}/db.sock", "--skip-networking"]
        options += ["--innodb-flush-log-at-trx-commit=0"]
        files = copy_site(folder, f"http://{address}")
        with running(
            [require("mariadbd"), *options], folder / "db.log", (folder / "db.sock").exists
        ):
            site = Site(folder, f"http://{address}")
            with (
                running(
                    [require("php"), "-d", "opcache.enable_cli=1", "-S", address, "-t", files],
                    folder / "server.log",
                    lambda: answers(f"{site.url}/?rest_route=/wp/v2/posts"),
                ),
                site.client,
            ):
                yield site


@pytest.fixture
def wordpress(wordpress_server):
    """The site, with no posts or pages."""
    wordpress_server.sql("delete from wp_posts")
    return wordpress_server
