site_name: statefuse
use_directory_urls: false  # So that site/index.html works from the disk.
hooks: [docs/site_hooks.py]  # It gathers the pages, and writes the references and the navigation.

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer]

validation:
  links: {anchors: warn}
  nav: {omitted_files: ignore}

markdown_extensions: [pymdownx.highlight, pymdownx.superfences, {toc: {permalink: true, toc_depth: 3}}]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: public
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_source: false
            # Arguments that go together share a line, as in "context, validity:".
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
