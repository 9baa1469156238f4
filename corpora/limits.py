"""Every limit on what users bring. docs/files.md states them."""

MAX_UPLOAD_BYTES = 512 * 1024**2
MAX_FILE_BYTES = 1024**3
MAX_UNPACKED_BYTES = 1024**3  # all that one zip, gz or xlsx holds
MAX_ARCHIVE_FILES = 10_000
MAX_COLUMNS = 1000
MAX_CELLS = 20_000_000  # of a sheet, counting the empty ones up to its last row and column
MAX_NESTING = 32
MAX_ITEMS = 250_000
MAX_MESSAGES = 1000
MAX_TEXT = 30_000  # A spreadsheet cell holds 32,767 characters.
MAX_NAME = 200
MAX_SYSTEMS = 200
MAX_STUDY_SYSTEMS = 24
MAX_SLOTS = 2_000_000
MAX_RATING = 1_000_000

TOO_MANY_ITEMS = f"there are more items than the limit of {MAX_ITEMS:,}"


def size_text(size: int) -> str:
    return f"{size / 1024**3:g} GiB" if size >= 1024**3 else f"{size / 1024**2:g} MiB"
