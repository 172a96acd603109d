from scripts.generate import sources

for path, text in sources():
    path.write_text(text)

from scripts.generate.operator_table import page  # noqa: E402  It imports what was just written.

path, text = page()
path.write_text(text)
