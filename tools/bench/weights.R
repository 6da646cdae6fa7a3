# Weights and estimating equations beside geepack, on one thread each.

source("tools/bench/timing.R")

dropout_data <- function(subjects, visits, seed = 1) {
  set.seed(seed)
  data <- data.frame(id = rep(seq_len(subjects), each = visits), time = seq_len(visits))
  data[c("arm", "age")] <- list(data$id %% 2, rnorm(subjects)[data$id])
  data$y <- 0.1 * data$time + 0.3 * data$age + rnorm(subjects)[data$id] + rnorm(nrow(data))
  leaves <- runif(nrow(data)) < stats::plogis(0.4 * c(0, data$y[-nrow(data)]) - 2.8) & data$time > 1
  data$y[stats::ave(leaves, data$id, FUN = cumsum) > 0] <- NA
  transform(data, event = +(y > 1), count = round(exp(y / 2)))
}

row <- function(data, outcome, family, corstr) {
  formula <- stats::reformulate("time * arm + age", outcome)
  staying <- stats::reformulate(sprintf("factor(time) + arm + previous(%s)", outcome), outcome)
  observed <- stats::na.omit(data)
  theirs <- seconds(geepack::geeglm(formula, family, observed, id = id, corstr = corstr))
  plain <- typical(function() weighted_gee(formula, data, id, time, NULL, family, corstr))
  weigh <- function() dropout_weights(data, staying, id, time)
  w <- weigh()
  weighted <- typical(function() weighted_gee(formula, data, id, time, w, family, corstr))
  shape <- paste(format(max(data$id), big.mark = ","), "x", max(data$time))
  cells <- "| %s | %s, %s | %.3g | %.2g | %.0f | %.2g | %.0f | %.2g |\n"
  cat(sprintf(
    cells,
    shape,
    family,
    corstr,
    theirs,
    plain,
    theirs / plain,
    weighted,
    theirs / weighted,
    typical(weigh)
  ))
}

writeLines(c(
  "| size | model | geepack, s | unweighted, s | times | weighted, s | times | weights, s |",
  "|---|---|--:|--:|--:|--:|--:|--:|"
))
usual <- dropout_data(20000, 6)
row(usual, "y", "gaussian", "independence")
row(usual, "y", "gaussian", "exchangeable")
row(usual, "event", "binomial", "ar1")
row(usual, "count", "poisson", "unstructured")
row(dropout_data(200000, 6), "y", "gaussian", "exchangeable")
row(dropout_data(300, 4, 2), "event", "binomial", "exchangeable")
row(dropout_data(2000, 20, 3), "y", "gaussian", "ar1")
