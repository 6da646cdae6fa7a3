data <- with_gaps(people())

test_that("a derived column is created, and is in step in every imputation", {
  rule <- derive(heavy = factor(bmi > 27, c(FALSE, TRUE)), bmi = weight / height^2, old = age > 60)
  imp <- impute(data, rule, m = 3, seed = 1)
  expect_named(complete(imp), c(names(data), "heavy", "bmi", "old"))
  for (done in complete(imp, "all")) {
    expect_identical(done$bmi, done$weight / done$height^2)
    expect_identical(done$heavy, factor(done$bmi > 27))
    expect_identical(done$old, done$age > 60)
  }
  expect_identical(complete(imp, 0)$bmi, data$weight / data$height^2)
})

test_that("it predicts other columns, but never its own inputs", {
  imp <- impute(data, derive(bmi = weight / height^2, heavy = bmi > 27), m = 1, seed = 1)
  expect_contains(predictors_of(imp, "smokes"), c("bmi", "heavy"))
  expect_false(any(c("bmi", "heavy") %in% predictors_of(imp, "weight")))

  withr::local_seed(1)
  x <- rnorm(1000)
  curved <- data.frame(x = hide(x, 0.05), y = hide(x^2, 0.4))
  done <- complete(impute(curved, derive(square = x^2), m = 1, seed = 1))
  expect_gt(cor(done[is.na(curved$y), c("y", "square")])[1, 2], 0.8)
})

test_that("only the gaps of an existing column are filled", {
  data$total <- c(1:10, rep(NA, 290))
  expect_message(
    done <- complete(impute(data, derive(total = weight + height), m = 1, seed = 1)),
    class = "lacuna_message_conflict"
  )
  expect_identical(done$total, c(1:10, (done$weight + done$height)[-(1:10)]))
  data$band <- factor(c("high", rep(NA, 299)), c("low", "high"))
  done <- complete(impute(
    data,
    leave(total),
    derive(band = ifelse(weight > 75, "high", "low")),
    m = 1,
    seed = 1
  ))
  expect_identical(done$band[-1], factor(done$weight > 75, labels = c("low", "high"))[-1])
})

test_that("an empty column takes the type of its expression", {
  done <- complete(impute(cbind(data, twice = NA), derive(twice = 2 * weight), m = 1, seed = 1))
  expect_identical(done$twice, 2 * done$weight)
})

test_that("an expression sees whole columns, and its own environment", {
  make_rule <- function(k) {
    derive(
      z = k * c(scale(.data[["weight"]])),
      rank = rank(height),
      top = weight > median(weight),
      text = paste(smokes, region)
    )
  }
  for (done in complete(impute(data, make_rule(2), m = 2, seed = 1), "all")) {
    expect_identical(done$z, 2 * c(scale(done$weight)))
    expect_identical(done$rank, rank(done$height))
    expect_identical(done$top, done$weight > median(done$weight))
    expect_identical(done$text, paste(done$smokes, done$region))
  }
})

test_that("a column with gaps by design is derived, but predicts nothing", {
  imp <- impute(data, derive(dose = ifelse(smokes == "yes", weight, NA)), m = 2, seed = 1)
  expect_identical(is.na(complete(imp)$dose), complete(imp)$smokes == "no")
  expect_identical(causes_of(imp, "dose"), "not_finite")
})

test_that("a random expression follows the seed on any number of threads", {
  skip_on_cran()
  run <- function(threads) {
    impute(data, derive(noisy = weight + rnorm(300)), m = 8, seed = 1, threads = threads)$imp
  }
  withr::local_seed(5)
  before <- .Random.seed
  one <- run(1)
  expect_identical(.Random.seed, before)
  expect_identical(run(8), one)
  expect_false(any(one$noisy[[1]] == one$noisy[[2]]))
})

test_that("an error in users' code ends the run cleanly while other chains wait", {
  calls <- 0
  fragile <- function(x) {
    calls <<- calls + 1
    if (calls == 9) {
      stop("100% broken %s {here}", call. = FALSE)
    }
    x
  }
  expect_error(
    impute(data, derive(copy = fragile(weight)), threads = 2, seed = 1),
    "100% broken %s {here}",
    fixed = TRUE,
    class = "lacuna_error_expression"
  )
  expect_identical(calls, 9)
  expect_filled(impute(data, m = 2, seed = 1), data)
})

test_that("users' code can itself impute", {
  inner <- function(x) x + impute(airquality, m = 1, maxit = 1, seed = 1)$m
  done <- complete(impute(data, derive(more = inner(weight)), m = 2, maxit = 1, seed = 1))
  expect_identical(done$more, done$weight + 1)
})

test_that("what cannot be derived is refused", {
  expect_refusal(derive(weight / height), "rule")
  expect_refusal(impute(data, derive(a = b + 1, b = a + weight)), "derive")
  expect_refusal(impute(data, derive(a = age), derive(a = weight)), "rule")
  expect_refusal(impute(data, derive(a = range(weight))), "expression")
  expect_refusal(impute(data, derive(a = wieght + 1)), "expression")
  expect_refusal(impute(data, derive(height = paste(weight))), "expression")
  expect_refusal(impute(data, derive(bmi = weight / height^2), weight ~ bmi), "formula")
  expect_error(
    suppressWarnings(impute(
      airquality,
      by_normal(Ozone ~ .),
      derive(logged = log(Ozone)),
      seed = 1
    )),
    "`logged` is a predictor, but is missing or infinite"
  )
})

test_that("observed values that the formula does not give are reported, but not their rounding", {
  data$bmi <- round(data$weight / data$height^2, 1:2)
  rule <- derive(bmi = weight / height^2)
  expect_no_message(impute(data, rule, m = 1, seed = 1))
  wrong <- which(!is.na(data$bmi))[3]
  data$bmi[c(wrong, which(is.na(data$weight))[1])] <- c(data$bmi[wrong] + 0.2, 25)
  expect_snapshot(imp <- impute(data, rule, m = 1, seed = 1))
  expect_identical(causes_of(imp, "bmi"), c("disagrees", "unmatched"))
  expect_identical(complete(imp)$bmi[wrong], data$bmi[wrong])
})

test_that("a scale total picks its items, and an item is deduced from its total", {
  withr::local_seed(1)
  items <- data.frame(item = matrix(rbinom(1200, 4, 0.5), 200))
  total <- rowSums(items)
  gappy <- with_gaps(items, names(items))
  done <- complete(impute(gappy, derive(item.sum = rowSums(pick(starts_with("item")))), seed = 1))
  expect_identical(done$item.sum, rowSums(done[1:6]))

  known <- cbind(with_gaps(items, "item.1"), total)
  done <- complete(impute(known, derive(item.1 = total - rowSums(pick(item.2:item.6))), seed = 1))
  expect_identical(done[1:6], items)
})

test_that("ggplot2's function of the same name does not get in the way", {
  env <- rlang::env(
    globalenv(),
    derive = get0("derive", asNamespace("ggplot2"), inherits = FALSE) %||% derive,
    k = 70
  )
  imp <- evalq(lacuna::impute(airquality, derive(high = Ozone > k), m = 1, seed = 1), env)
  expect_identical(complete(imp)$high, complete(imp)$Ozone > 70)
})

test_that("both packages' derive() work outside impute(), in either order of attaching", {
  skip_on_cran()
  skip_if_not_installed("callr")
  skip_if_not_installed("ggplot2", "4.0.0")
  in_order <- function(order) {
    for (package in order) {
      library(package, character.only = TRUE, warn.conflicts = FALSE)
    }
    found <- c(derive(bmi = weight / height^2)$label, class(derive()))
    for (name in paste0("package:", order)) {
      detach(name, character.only = TRUE)
    }
    c(found, conflictRules("ggplot2")$exclude)
  }
  for (order in list(c("lacuna", "ggplot2"), c("ggplot2", "lacuna"))) {
    expect_identical(callr::r(in_order, list(order)), c("derive(bmi = weight/height^2)", "derived"))
  }
})
