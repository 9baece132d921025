"""The catalogue's channels, against a listing of the real catalogs."""

from gitops.catalog import channels, operators
from tests.support import upstream


def test_every_catalog_has_the_channels_that_we_think():
    rows = upstream.channels().read_text().splitlines()[1:]
    assert rows
    for package, openshift, _, listed in (row.split("\t") for row in rows):
        pairs = (entry.split("=") for entry in listed.split())
        real = {name: channels.release_named(version) for name, version in pairs}
        key = operators.BY_PACKAGE[package].key
        assert channels.channels_of(key, channels.release_named(openshift)) == real
