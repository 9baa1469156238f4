"""How every process starts Django."""

import atexit
import gc
import os


def start_django() -> None:
    # Looking for plugins reads every installed package, and one could send users' text elsewhere.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    # Imports and table rows make many objects and little garbage. So collect less often, and not
    # at all while starting or on the way out.
    gc.disable()
    import django

    django.setup()
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
    atexit.register(gc.freeze)
