# The manual as a website. docs/contributing.md says how to build it.
site_name: fringekit
site_dir: build/site
use_directory_urls: false # So that the pages also open from a disk.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
exclude_docs: |
  /hooks.py
  /requirements.txt
  __pycache__/
not_in_nav: /source/
hooks: [docs/hooks.py]

theme:
  name: material
  font: false # The default fonts come from another site.
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false # It reads the source, and so needs no build.
            docstring_style: numpy
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - Start here:
      - getting-started.md
      - install.md
      - troubleshooting.md
  - Tutorials:
      - A finished image: tutorial-imaging.md
      - A drift scan: tutorial-drift-scan.md
      - Subtracting a bright source: tutorial-subtraction.md
  - The program:
      - commands.md
      - command-info.md
      - resuming.md
      - cluster.md
  - Simulating:
      - command-simulate.md
      - configuration.md
      - schedules.md
      - beams.md
      - command-beam.md
      - stations.md
      - ionosphere.md
      - large-skies.md
      - oskar.md
  - Imaging:
      - command-image.md
      - cleaning.md
  - Predicting:
      - command-predict.md
      - predict-models.md
      - solutions.md
  - Python:
      - python.md
      - python-arrays.md
      - gradients.md
      - python-api.md
  - C++:
      - cpp.md
      - cpp-jobs.md
      - cpp-prediction.md
      - cpp-imaging.md
  - Formats and conventions:
      - skies.md
      - sky-maps.md
      - instrument-files.md
      - reading-visibilities.md
      - output-files.md
      - conventions.md
      - measurement-equation.md
      - other-tools.md
  - The project:
      - performance.md
      - benchmarks.md
      - Changelog: source/CHANGELOG.md
      - contributing.md
      - architecture.md
