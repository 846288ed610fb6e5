"""The panel that these tests serve and search for."""

from pathlib import Path

SOURCE = Path(__file__).with_suffix(".nxml").read_text()


def write_greeter(user, name, description="A greeter", greeting="Hello", folder="nexus/panels"):
    source = SOURCE.replace('id="greeter"', f'id="{name}"').replace("A greeter", description).replace("Hello", greeting)
    return user.write(f"{folder}/{name}.nxml", source)
