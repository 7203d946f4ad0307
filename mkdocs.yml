site_name: surffeat
site_description: Per-vertex features of meshes and point clouds
site_dir: build/site
strict: true
use_directory_urls: false
watch: [CHANGELOG.md, src]

theme:
  name: material
  font: false  # the site loads nothing from another host
  features: [content.code.copy, navigation.footer, navigation.sections]

extra_css: [site.css]
hooks: [scripts/site_links.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_source: false

not_in_nav: |  # the listings that the hook makes of linked folders
  index.md

nav:
  - Home: index.md
  - Recipes:
      - segmentations.md
      - scans.md
      - Networks: networks.md
  - Compute features:
      - getting-started.md
      - kinds.md
      - curvature.md
      - spectral.md
      - Coming from other tools: coming-from.md
  - Bring your data:
      - inputs.md
      - formats.md
      - batches.md
      - command-line.md
  - Use the results:
      - fields.md
      - saving.md
      - pictures.md
  - Train networks:
      - adapters.md
      - gradients.md
      - training.md
      - Which input is best: paper.md
      - Notebooks: notebooks/index.md
  - Reference:
      - api.md
      - performance.md
      - CHANGELOG.md
  - Extend:
      - adding-a-kind.md
      - internals.md
