from pathlib import Path


def test_released_logical_ids_are_unchanged(assembly):
    """CloudFormation replaces a resource whose logical id changes."""
    pinned_ids = Path(__file__).with_name("logical_ids.txt").read_text().split()
    assert set(pinned_ids) - set(assembly.template["Resources"]) == set()
