# The settings of Zensical, in the format that it shares with MkDocs.
# `python -m scripts.docs` gathers the pages, and supplies the navigation.
site_name: Lanewise
use_directory_urls: false  # So that it can be read without a server.
theme:
  font: false  # It would be fetched from the network.
  features: [content.code.copy]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, toc: { permalink: true }]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [scripts.docs.docstrings]
            filters: ['!^_', '^__call__$']
            members_order: [__all__, source]
            merge_init_into_class: true
            show_if_no_docstring: true
            show_signature_annotations: true
            separate_signature: true
            signature_crossrefs: true
            line_length: 90
            show_labels: false
            show_source: false
