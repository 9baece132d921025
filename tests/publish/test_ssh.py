"""A script stands in for ssh: it asks the real one what the options mean, and then runs Git."""

import os
import pwd
import subprocess

import pytest

from gitops.errors import BadInputError
from gitops.sources.git.access import account_variables
from gitops.sources.git.store import Author
from tests.publish.verdicts import BRANCH, NOW, verdict

SSH = """#!/bin/sh
ssh -F none -G "$@" > {folder}/options || exit
ssh-keygen -y -f "$(sed -n 's/^identityfile //p' {folder}/options)" > {folder}/offered || exit
cp "$(sed -n 's/^userknownhostsfile //p' {folder}/options)" {folder}/trusted
for last; do :; done
exec sh -c "$last"
"""


@pytest.fixture
def key(tmp_path):
    """As a Secret mounts it: readable by the group, and with no last newline."""
    path = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    path.write_text(path.read_text().strip())
    path.chmod(0o440)
    return path


def test_ssh_gets_the_key_and_trusts_only_the_known_hosts(
    origin, publisher, key, tmp_path, monkeypatch
):
    wrapper, hosts = tmp_path / "ssh", tmp_path / "known hosts"
    wrapper.write_text(SSH.format(folder=tmp_path))
    wrapper.chmod(0o755)
    hosts.write_text("127.0.0.1 ssh-ed25519 AAAA\n")
    monkeypatch.setenv("GIT_SSH_COMMAND", str(wrapper))
    access = {"ssh_key_file": key, "known_hosts_file": hosts}
    publisher(f"git@127.0.0.1:{origin.path}", access=access).publish(verdict(), NOW)

    assert BRANCH in origin.branches()
    assert (tmp_path / "offered").read_text() == key.with_suffix(".pub").read_text()
    assert (tmp_path / "trusted").read_text() == hosts.read_text()
    strict = {"stricthostkeychecking true", "batchmode yes", "identitiesonly yes"}
    assert strict <= set((tmp_path / "options").read_text().splitlines())


def test_commits_are_signed(origin, publisher, key, tmp_path):
    publisher(origin.url, author=Author("Bot", "bot@example.com", key)).publish(verdict(), NOW)
    (tmp_path / "signers").write_text(f"bot@example.com {key.with_suffix('.pub').read_text()}")
    trust = f"gpg.ssh.allowedSignersFile={tmp_path}/signers"
    assert origin.git("-c", trust, "log", "--format=%G? %an %ce", BRANCH) == "G Bot bot@example.com"


def test_a_bad_signing_key_never_gives_an_unsigned_commit(origin, publisher, tmp_path):
    (tmp_path / "key").write_text("no key")
    with pytest.raises(BadInputError, match="--signing-key-file"):
        publisher(origin.url, author=Author(signing_key_file=tmp_path / "key")).publish(
            verdict(), NOW
        )
    assert BRANCH not in origin.branches()


def test_a_uid_with_no_account_is_lent_one(tmp_path, monkeypatch):
    unknown = max(account.pw_uid for account in pwd.getpwall()) + 1000
    monkeypatch.setattr(os, "getuid", lambda: unknown)
    variables = account_variables(tmp_path)
    assert variables["LD_PRELOAD"] == "libnss_wrapper.so"
    assert f":{unknown}:" in (tmp_path / variables["NSS_WRAPPER_PASSWD"]).read_text()
