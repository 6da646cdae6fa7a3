# `a` and `b` are observed together in few rows, and their start ignores what those show.
barely_together <- function(n = 10000, shared = 250, seed = 1) {
  withr::local_seed(seed)
  root <- chol(matrix(c(1, 0.9, 0.9, 0.9, 1, 0.7, 0.9, 0.7, 1), 3))
  data <- setNames(as.data.frame(matrix(rnorm(3 * n), n) %*% root), c("x", "a", "b"))
  others <- seq(shared + 1, n)
  data$a[others[others %% 2 == 0]] <- data$b[others[others %% 2 == 1]] <- NA
  data
}

mean_correlation <- function(imp) mean(vapply(complete(imp, "all"), \(d) cor(d$a, d$b), 0))

test_that("a slow association is right by default, for any m and any threads", {
  data <- barely_together()
  imp <- impute(data, seed = 1, threads = 2)
  expect_lt(abs(mean_correlation(imp) - cov2cor(em_normal(data)$cov)["a", "b"]), 0.008)
  expect_true(all(convergence(imp)$mixed))
  one <- impute(data, m = 1, seed = 1, threads = 1)
  expect_identical(c(one$m, one$iteration), c(1L, imp$iteration))
  expect_identical(complete(one), complete(imp))
  expect_identical(complete(impute_more(one, m = 5), 6), complete(imp, 6))
  expect_identical(impute(data, m = 5, seed = 1, threads = 7)$imp$a, imp$imp$a[1:5])
  expect_identical(complete(impute(data, m = 1, maxit = imp$iteration, seed = 1)), complete(imp))

  short <- impute(data, m = 5, maxit = 5, seed = 1)
  expect_gt(mean_correlation(short), 0.74)
  expect_output(print(convergence(short)), "not mixed for a, b. Go on with impute_more")
  expect_true(all(convergence(impute_more(short, maxit = 60))$mixed))
})

test_that("slowness that the pattern does not show is found in the traces", {
  # Both are missing in the same rows but for a few, and each is drawn to match the other.
  withr::local_seed(1)
  data <- data.frame(a = rnorm(3000))
  data$b <- data$a + rnorm(3000, 0, 0.25)
  data$x <- data$a + rnorm(3000, 0, 0.5)
  data$a[1:1800] <- data$b[11:1820] <- data$x[1101:3000] <- NA
  data[2801:3000, "x"] <- data$a[2801:3000] + rnorm(200, 0, 0.5)
  imp <- impute(data, m = 4, seed = 1)
  expect_gt(imp$iteration, max(imp$monitors[[1]]$statistics$least, 20))
})

test_that("easy data stop within 20 iterations, wide ones too", {
  iterations <- function(data, seed) impute(data, m = 1, seed = seed)$iteration
  small <- vapply(1:40, \(seed) iterations(with_gaps(people(100, seed), seed = seed), seed), 0L)
  expect_gte(mean(small <= 20), 0.95)
  withr::local_seed(1)
  wide <- with_gaps(as.data.frame(rnorm(600) + matrix(rnorm(600 * 100), 600)), share = 0.1)
  expect_lte(iterations(wide, 1), 20)
})

test_that("each group stops for itself, and carries on from there", {
  easy <- with_gaps(barely_together(500, 499)[1:499, ])
  data <- rbind(cbind(easy, g = "easy"), cbind(barely_together(2000, 60), g = "slow"))
  imp <- impute(data, groups = ~g, m = 2, seed = 1)
  lengths <- function(imp) with(convergence(imp), c(tapply(iterations, group, unique)))
  expect_identical(lengths(imp), c(`g = easy` = 10L, `g = slow` = imp$iteration))
  expect_false(anyNA(imp$chainMean["a", , ]))
  expect_identical(impute_more(imp, m = 3)$imp, impute(data, groups = ~g, m = 5, seed = 1)$imp)
  expect_identical(lengths(impute_more(imp, maxit = 3)), lengths(imp) + 3L)
})

test_that("the cap names the columns and the way on", {
  data <- barely_together(6000, 6)
  expect_warning(
    imp <- impute(data, m = 2, seed = 1),
    "`a` and `b`",
    class = "lacuna_warning_unmixed"
  )
  expect_identical(imp$iteration, 500L)
  expect_true("unmixed" %in% causes_of(imp, "b"))
})

test_that("R-hat and the effective size are the posterior package's", {
  skip_if_not_installed("posterior")
  for (size in list(c(1, 41), c(2, 10), c(5, 17), c(4, 120))) {
    imp <- impute(barely_together(400, 30), m = size[1], maxit = size[2], seed = 1)
    table <- convergence(imp)
    kept <- -seq_len(size[2] %/% 4)
    for (k in seq_len(nrow(table))) {
      draws <- as.matrix(imp$monitors[[1]]$values[k, kept, ])
      expect_equal(table$rhat[k], posterior::rhat(draws))
      expect_equal(table$ess[k], suppressWarnings(posterior::ess_bulk(draws)))
    }
    expect_equal(table$rhat[1], posterior::rhat(as.matrix(imp$chainMean["a", kept, ])))
  }
})

test_that("what is watched is the completed data's correlation", {
  imp <- impute(with_gaps(people()[c(1:2, 6)]), m = 1, maxit = 3, seed = 1)
  watched <- tanh(imp$monitors[[1]]$values[5, 3, 1])
  expect_equal(watched, with(complete(imp), cor(weight, as.integer(health))), tolerance = 1e-5)
})

test_that("one pass, joint models, older results and imports are each told apart", {
  expect_output(print(convergence(impute(airquality[-2], seed = 1))), "nothing to judge")
  joint <- convergence(impute(airquality, by_joint_normal(c(Ozone, Solar.R) ~ .), seed = 1))
  expect_identical(c(joint$statistic, joint$mixed), c("worst linear function", "TRUE"))
  saved <- readRDS(test_path("fixtures", "format-1.rds"))$imp
  expect_setequal(convergence(saved)$statistic, c("mean", "sd"))
  expect_refusal(convergence(as_imputed(complete(saved, "all"))), "argument")
})

test_that("every column that the verdict names has a row that agrees", {
  judged <- convergence(impute(barely_together(400, 30), m = 2, maxit = 6, seed = 1, threads = 1))
  slow <- which(!is.na(judged$with))[1]
  judged$mixed <- seq_len(nrow(judged)) != slow
  pair <- c(judged$column[slow], judged$with[slow])
  lines <- utils::capture.output(print(judged))
  expect_match(lines[1], paste("not mixed for", toString(pair)))
  for (k in 1:2) {
    expect_match(lines, sprintf("^%s .* no +correlation with %s$", pair[k], pair[-k]), all = FALSE)
  }
  points <- plot(judged)$data
  expect_setequal(as.character(points$column[points$verdict == "not mixed"]), pair)
})
