# The drug's mean falls by one a visit, and placebo's stays. Some leave after the second visit.
wide_trial_data <- function(n = 4000, seed = 1) {
  withr::local_seed(seed)
  arm <- rep(c("drug", "placebo"), length.out = n)
  errors <- matrix(rnorm(4 * n), n) %*% chol(0.6^abs(outer(1:4, 1:4, "-")))
  data <- data.frame(arm = arm, base = rnorm(n), y = errors - outer(arm == "drug", 1:4))
  data[3:6] <- data[3:6] + 0.5 * data$base
  data[runif(n) < 0.3, 5:6] <- NA
  data$y.2[runif(n) < 0.1 & !is.na(data$y.4)] <- NA
  data
}

as_long <- function(wide) {
  long <- data.frame(id = rep(seq_len(nrow(wide)), each = 4), visit = factor(1:4))
  cbind(long, wide[long$id, 1:2], y = c(t(wide[3:6])), row.names = NULL)
}

by_visits <- function(...) by_reference(y.1:y.4 ~ base + arm, arm = arm, reference = "placebo", ...)

test_that("each assumption gives the means that it states", {
  data <- wide_trial_data()
  left <- data$arm[is.na(data$y.4)] == "drug"
  at_random <- impute(data, by_visits(assumption = "mar"), m = 10, seed = 1)
  last_means <- c(mar = -4, jump = 0, cr = -2 * 0.6^2, copy_increments = -2, LMCF = -2)
  for (assumption in names(last_means)) {
    imp <- impute(data, by_visits(assumption = assumption), m = 10, seed = 1)
    expect_lt(abs(mean(as.matrix(imp$imp$y.4[left, ])) - last_means[[assumption]]), 0.12)
    expect_identical(imp$imp$y.2, at_random$imp$y.2)
    if (assumption != "LMCF") {
      expect_equal(imp$imp$y.4[!left, ], at_random$imp$y.4[!left, ])
    }
  }
  mixed <- impute(data, by_visits(assumption = ifelse(base > 0, "mar", "j2r")), m = 10, seed = 1)
  same <- mixed$imp$y.4[[1]] == at_random$imp$y.4[[1]]
  expect_identical(same[left], data$base[is.na(data$y.4)][left] > 0)
})

test_that("long data give what wide data do, with absent rows and in any order", {
  wide <- wide_trial_data(200)
  rule <- by_reference(
    y ~ visit * (base + arm),
    id = id,
    time = visit,
    arm = arm,
    reference = "placebo"
  )
  long <- transform(as_long(wide), note = hide(seq_len(800)))
  short <- withr::with_seed(1, long[sample(which(!is.na(long$y))), ])
  imp <- impute(short, rule, m = 400, seed = 1, threads = 2)
  done <- complete(imp)
  expect_identical(as.list(done[seq_len(nrow(short)), ]), as.list(short))
  expect_identical(
    done$y[order(done$id, done$visit)],
    complete(impute(long, rule, m = 1, seed = 1, threads = 1))$y
  )
  expect_identical(
    complete(impute_more(imp, m = 1), 401),
    complete(impute(short, rule, m = 401, seed = 1), 401)
  )
  ours <- pool_glm(imp, y ~ base + arm, subset = visit == 4)
  theirs <- pool_glm(impute(wide, by_visits(), m = 400, seed = 2), y.4 ~ base + arm)
  expect_lt(max(abs(coef(ours) - coef(theirs)) / sqrt(2 * ours$pooled$b / 400)), 3)
  shifted <- impute(wide, by_visits(delta = 2 * (arm == "drug")), m = 1, seed = 2)
  plain <- impute(wide, by_visits(), m = 1, seed = 2)
  expect_equal(
    complete(shifted)$y.4 - complete(plain)$y.4,
    2 * (is.na(wide$y.4) & wide$arm == "drug")
  )
})

test_that("a trial that cannot be imputed is refused", {
  data <- wide_trial_data(100)
  expect_refusal(
    impute(data, by_reference(y.1:y.4 ~ arm, arm = arm, reference = "none")),
    "argument"
  )
  expect_refusal(
    impute(data, by_reference(y.1:y.4 ~ base, arm = arm, reference = "drug")),
    "argument"
  )
  expect_refusal(impute(data, by_visits(assumption = "worst")), "argument")
  expect_refusal(impute(transform(data, base = replace(base, 2, NA)), by_visits()), "formula")
  expect_refusal(
    impute(transform(data, y.4 = replace(y.4, arm == "drug", NA)), by_visits()),
    "formula"
  )
  expect_refusal(impute(data, by_visits(), weights = rep(1, 100)), "rule")
})
