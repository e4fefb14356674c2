site_name: aits-jax
site_dir: build/manual
use_directory_urls: false  # so that it opens from disk
theme:
  font: false
  features: [navigation.sections, content.code.copy]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: null
            filters:  # the second lists what only the package itself calls
              - "!^_"
              - "!^(from_(points|raw|parts|interleaved)|in_.*_order|on_own_axis|require|with_(points|curves)|concatenate|fullest_counts|numbered|object_numbers|of_checked|table|unchecked|is_built_in|declared_as|checked|usual|of_band|origin_and_unit|prepared|prediction|usable)$"
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
markdown_extensions: [pymdownx.highlight, pymdownx.superfences]
nav:
  - index.md
  - Tasks: [tasks/star.md, tasks/survey.md, tasks/quasars.md, tasks/script.md]
  - Using it: [choosing.md, data.md, archives.md, command.md, analyze.md, scaling.md, troubleshooting.md]
  - Methods: [models.md, posteriors.md, extending.md, periods.md, frequencies.md, periodograms.md, harmonics.md, diagnostics.md, classifier.md, features.md, mathematics.md]
  - AITS: [aits.md, r.md]
  - Evidence: [speed.md, validation.md, model-card.md, reproduction.md]
  - Reference: [api.md, architecture.md, internals.md, references.md]
