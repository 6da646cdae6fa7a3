# mice on some designs of each method that it shares with lacuna. All have one incomplete column,
# so one iteration is enough.

# For each method of mice, a pattern for lacuna's method and design.
peers <- c(
  pmm = paste0(
    "^pmm (covariate, 60% MAR|n = 1000|sparse|one binary|half zeros by a logit: slope)",
    "|^classic matching"
  ),
  norm = "^normal (outcome, 60% MAR|covariate, 60% MAR|square)",
  logreg = "^binary (outcome, 60% MAR|5% prevalence)",
  polyreg = "^nominal three categories",
  polr = "^ordered top grade",
  cart = "^tree",
  rf = "^forest",
  mean = "^mean",
  norm.predict = "^prediction",
  norm.nob = "^stochastic regression",
  `2l.pan` = "^multilevel normal outcome",
  `2lonly.pmm` = "^multilevel matching a cluster's own"
)

by_mice <- function(method) {
  function(data, ..., m, seed, threads) {
    # mice takes no logical column, and calls cluster means 3 and the label -2.
    data[] <- lapply(data, function(x) if (is.logical(x)) as.double(x) else x)
    codes <- mice::make.predictorMatrix(data)
    if (startsWith(method, "2l")) {
      codes[, "x"] <- if (method == "2l.pan") 3 else 1
      codes[, "g"] <- -2
      diag(codes) <- 0
    }
    methods <- ifelse(vapply(data, anyNA, NA), method, "")
    suppressWarnings(
      mice::mice(data, m, methods, codes, maxit = 1, seed = seed, printFlag = FALSE)
    )
  }
}

# A design, and after it any twin for mice.
with_mice <- function(design) {
  method <- Find(function(x) grepl(peers[[x]], paste(design$method, design$name)), names(peers))
  if (is.null(method)) {
    return(list(design))
  }
  changes <- list(method = paste("mice's", method), run = by_mice(method), judged = FALSE)
  list(design, c(replace(design, names(changes), changes), share = 0.25))
}
