# Everything needed to build, test, lint and benchmark lacuna, but for Rust,
# which tools/install adds from conda-forge only where it is absent or too old.
name: lacuna
channels:
  - conda-forge
  - nodefaults
dependencies:
  - r-base=4.5
  # Imports
  - r-base64enc
  - r-cli
  - r-generics
  - r-ggplot2
  - r-rlang
  - r-tidyselect
  - r-vctrs
  # Suggests
  - r-broom
  - r-callr
  - r-data.table
  - r-geepack
  - r-haven
  - r-knitr
  - r-lme4
  - r-mass
  - r-mice>=3.19
  - r-mitml
  - r-nlme
  - r-nnet
  - r-posterior
  - r-sandwich
  - r-survey
  - r-survival
  - r-testthat
  - r-tibble
  - r-tidyr
  - r-withr
  # Development
  - air
  - r-lintr
  - r-norm
  - r-ranger
  - r-remotes
  - r-roxygen2
  - make
  - pandoc
  - qpdf
