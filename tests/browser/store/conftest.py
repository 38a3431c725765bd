from store_fixtures import away, first_tab, home, hosts, sample, tab  # noqa: F401
