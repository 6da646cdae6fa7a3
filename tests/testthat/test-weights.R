# Subjects at four visits, who leave the sooner the higher their last outcome.
trial <- function(n = 300, seed = 1) {
  withr::local_seed(seed)
  data <- data.frame(id = rep(sprintf("s%03d", 1:n), each = 4), time = c(0, 1, 3, 6))
  data$arm <- rep(c("a", "b"), each = 4)
  data$y <- 0.1 * data$time + rep(rnorm(n), each = 4) + rnorm(4 * n)
  leaves <- runif(4 * n) < plogis(0.5 * c(0, head(data$y, -1)) - 2) & data$time > 0
  data$y[ave(leaves, data$id, FUN = cumsum) > 0] <- NA
  transform(data, event = +(y > 0), count = round(exp(y / 2)), years = 1 + time / 3)
}
staying <- y ~ arm + previous(y)
errors <- function(fit) sqrt(diag(vcov(fit)))

test_that("weighting classes, worked by hand", {
  data <- data.frame(g = rep(c("a", "b"), each = 4), y = c(1, 3, NA, NA, 5, 6, 7, 10), d = 1:2)
  for (method in c("classes", "logistic")) {
    w <- response_weights(data, y ~ g, method = method)
    expect_equal(weights(w), c(2, 2, 0, 0, 1, 1, 1, 1), tolerance = 1e-5)
    fit <- weighted_glm(y ~ 1, data, w)
    # Each row moves the mean by (its class's mean - 4.5 + weight * its residual there) / 8.
    moves <- c(-2.5 + c(-2, 2, 0, 0), 2.5 + c(-2, -1, 0, 3)) / 8
    expect_equal(c(coef(fit)[[1]], vcov(fit)), c(4.5, sum(moves^2)), tolerance = 1e-5)
  }
  expect_equal(summary(w)$effective, 64 / 12, tolerance = 1e-5)
  expect_equal(unlist(w$balance[3:4]), c(before = 1 / 3, after = 0), tolerance = 1e-5)
  classes <- function(...) {
    weights(response_weights(data, y ~ g, method = "classes", ...))[c(1, 2, 5)]
  }
  expect_equal(classes(design = d, stabilise = TRUE), c(2, 4, 1) * 0.75)
  expect_equal(classes(trim = 1.5), c(1.5, 1.5, 1))
})

test_that("response weights are glm()'s, however the response is written", {
  data <- transform(airquality, answered = +complete.cases(airquality))
  expected <- data$answered / unname(fitted(glm(answered ~ Temp + Wind, binomial, data)))
  lefts <- c(". ", "c(Ozone, Solar.R)", "I(answered == 1)", "!is.na(Ozone + Solar.R)")
  for (left in lefts) {
    w <- response_weights(data, as.formula(paste(left, "~ Temp + Wind + I(2 * Wind)")))
    expect_equal(as.double(w), expected, tolerance = 1e-7)
  }
  expect_snapshot(response_weights(airquality, Ozone ~ Temp + Month, trim = 0.9))
  withr::local_pdf(NULL)
  lapply(c("weights", "balance"), \(type) expect_no_warning(ggplot2::ggplotGrob(plot(w, type))))
})

test_that("dropout weights are the cumulative product, for absent rows in any order too", {
  data <- trial()
  data$last <- ave(data$y, data$id, FUN = \(y) c(NA, head(y, -1)))
  data$before <- ave(data$y, data$id, FUN = \(y) c(0, 0, head(y, -2)))
  fit <- glm(!is.na(y) ~ arm + time + last + before, binomial, data, na.action = na.exclude)
  stays <- replace(unname(fitted(fit)), is.na(data$last), 1)
  formula <- y ~ arm + time + previous(y) + previous(y, lag = 2)
  w <- dropout_weights(data, formula, id, time)
  expect_equal(weights(w), (!is.na(data$y)) / ave(stays, data$id, FUN = cumprod), tolerance = 1e-7)
  pattern <- ave(ifelse(is.na(data$y) & !is.na(data$last), 1 - stays, stays), data$id, FUN = prod)
  by_subject <- dropout_weights(data, formula, id, time, per = "subject")
  expect_equal(weights(by_subject), (!is.na(data$y)) / pattern, tolerance = 1e-7)

  rows <- withr::with_seed(1, sample(which(!is.na(data$y))))
  short <- dropout_weights(data[rows, ], formula, "id", "time")
  expect_equal(weights(short), weights(w)[rows])
  gee <- function(data, w) weighted_gee(y ~ time * arm, data, id, time, w, corstr = "unstructured")
  expect_equal(gee(data[rows, ], short)[1:3], gee(data, w)[1:3])
  expect_equal(coef(gee(data[rows, ], weights(short))), coef(gee(data, w)))
})

test_that("without weights the fits are geepack's and sandwich's", {
  skip_if_not_installed("geepack")
  skip_if_not_installed("sandwich")
  data <- transform(trial(), id = factor(id))
  # geepack cannot skip a visit when the correlation is unstructured.
  gapped <- data[-seq(2, 1200, 28), ]
  models <- list(
    gaussian = y ~ time * arm,
    binomial = event ~ time + arm,
    poisson = count ~ arm + offset(log(years))
  )
  for (family in names(models)) {
    formula <- `environment<-`(models[[family]], environment())
    for (corstr in c("independence", "exchangeable", "ar1", "unstructured")) {
      own <- if (corstr == "unstructured") data else gapped
      exact <- geepack::geese.control(epsilon = 1e-10)
      theirs <- geepack::geeglm(
        formula,
        family,
        na.omit(own),
        id = id,
        waves = factor(time),
        corstr = corstr,
        control = exact
      )
      ours <- weighted_gee(formula, own, id, time, family = family, corstr = corstr)
      expect_equal(list(coef(ours), vcov(ours)), list(coef(theirs), vcov(theirs)), tolerance = 1e-6)
    }
    theirs <- suppressWarnings(glm(formula, family, data, years, epsilon = 1e-13))
    ours <- weighted_glm(formula, data, years, family)
    expect_equal(vcov(ours), sandwich::sandwich(theirs), tolerance = 1e-6)
    expect_equal(predict(ours, type = "response"), fitted(theirs), tolerance = 1e-6)
    expect_equal(predict(ours, data[1:3, ]), predict(theirs, data[1:3, ]), tolerance = 1e-6)
    expect_equal(confint(ours)[, 2], tidy(ours, conf.int = TRUE)$conf.high, ignore_attr = TRUE)
  }
})

test_that("the amenorrhea trial gives the reference figures", {
  data <- get(load(shared_file("data", "amenorrhea.rda")))
  w <- dropout_weights(data, amenorrhea ~ factor(Time) + previous(amenorrhea) * Dose, ID, Time)
  fit <- weighted_gee(
    amenorrhea ~ (Time + I(Time^2)) * Dose,
    data,
    ID,
    Time,
    w,
    binomial,
    "exchangeable"
  )
  expect_equal(
    round(unname(coef(fit)), 5),
    c(-1.4965, 0.53794, -0.00369, 0.10636, 0.4092, -0.12641)
  )
  # The reference projects on the scores instead of differentiating, which differs in the third
  # digit.
  expect_lt(
    max(abs(errors(fit) / c(0.10724, 0.13342, 0.04051, 0.14907, 0.19031, 0.05767) - 1)),
    0.003
  )
  expect_equal(fit$correlation, 0.3623, tolerance = 1e-3)
  expect_snapshot(fit)
})

test_that("the variance agrees with a bootstrap that estimates the weights again", {
  data <- trial(1000)
  fit <- function(data, per = "observation", ...) {
    w <- dropout_weights(data, staying, id, time, per = per)
    weighted_gee(y ~ factor(time), data, id, time, w, corstr = "exchangeable", ...)
  }
  withr::local_seed(1)
  resample <- function() {
    `$<-`(data[c(outer(1:4, 4 * sample(0:999, replace = TRUE), "+")), ], "id", data$id)
  }
  samples <- replicate(300, resample(), simplify = FALSE)
  for (per in c("observation", "subject")) {
    spread <- apply(vapply(samples, \(d) coef(fit(d, per)), numeric(4)), 1, sd)
    expect_lt(max(abs(errors(fit(data, per)) / spread - 1)), 0.12)
  }
  expect_gt(
    errors(fit(data, "subject", fixed_weights = TRUE))[1],
    1.05 * errors(fit(data, "subject"))[1]
  )
})

test_that("intermittent gaps are refused by subject, and both remedies work", {
  data <- trial()
  stayed <- which(data$time == 6 & !is.na(data$y))[1:40]
  gapped <- transform(data, y = replace(y, stayed[1:20] - 1, NA))[-(stayed[21:40] - 2), 1:4]
  expect_refusal(dropout_weights(gapped, staying, id, time), "intermittent")
  cut <- dropout_weights(gapped, staying, id, time, intermittent = "cut")
  by_hand <- transform(gapped, y = replace(y, weights(cut) == 0, NA))
  expect_identical(sum(is.na(by_hand$y)) - sum(is.na(gapped$y)), 60L)
  gee <- function(data, w) weighted_gee(y ~ time, data, id, time, w, corstr = "ar1")
  expect_equal(
    gee(gapped, cut)[1:2],
    gee(by_hand, dropout_weights(by_hand, staying, id, time))[1:2]
  )

  imp <- impute_intermittent(gapped, y ~ arm, id, time, m = 10, seed = 1)
  done <- complete(imp)
  done <- done[order(done$id, done$time), ]
  expect_identical(as.list(done[1:3]), as.list(data[1:3]))
  expect_identical(is.na(done$y), is.na(data$y))
  pooled <- pool(with(imp, {
    w <- dropout_weights(.data, staying, id, time)
    weighted_gee(y ~ time, id = id, time = time, weights = w, corstr = "ar1")
  }))
  whole <- gee(data, dropout_weights(data, staying, id, time))
  expect_lt(max(abs(coef(pooled) - coef(whole)) / errors(whole)), 0.4)
  expect_equal(predict(pooled, data.frame(time = 0))$estimate, coef(pooled)[[1]])
})

test_that("weights can be made within with(), from imputed predictors", {
  imp <- impute(with_gaps(people()), leave(weight), m = 3, seed = 1)
  by_hand <- function(done) {
    weighted_glm(weight ~ region, done, response_weights(done, weight ~ smokes))
  }
  fits <- with(
    imp,
    weighted_glm(weight ~ region, weights = response_weights(.data, weight ~ smokes))
  )
  expect_equal(tidy(pool(fits)), tidy(pool(lapply(complete(imp, "all"), by_hand))))
  expect_identical(pool_test(fits, ~region)$df, 2)
  expect_error(pool_test(fits, ~region, method = "lrt"), class = "lacuna_error")
})

test_that("a visit that nobody misses, two visits, and a subset all work", {
  data <- trial()
  full <- transform(data, y = ifelse(time == 1 & is.na(y), 0, y))
  w <- dropout_weights(full, y ~ factor(time) * previous(y), id, time)
  expect_equal(weights(w)[full$time == 1], rep(1, 300), tolerance = 1e-5)
  two <- data[data$time < 2, ]
  expect_gt(max(weights(dropout_weights(two, y ~ factor(time) + previous(y), id, time))), 1.2)
  w <- dropout_weights(data, staying, id, time)
  arms <- weighted_glm(y ~ 0 + arm, data, w)
  one <- weighted_gee(y ~ 1, data[data$arm == "b", ], id, time, w)
  expect_equal(c(coef(one)[[1]], vcov(one)), c(coef(arms)[[2]], vcov(arms)[2, 2]))
})

test_that("what cannot be weighted is refused by name", {
  data <- trial()
  w <- response_weights(airquality, Ozone ~ Temp)
  sorted <- `row.names<-`(airquality[order(airquality$Wind), ], NULL)
  expect_refusal(weighted_glm(Ozone ~ Wind, sorted, w), "weights")
  expect_refusal(weighted_glm(Ozone ~ Solar.R, airquality, w), "formula")
  expect_refusal(response_weights(airquality, Ozone ~ Solar.R), "formula")
  expect_refusal(response_weights(transform(airquality, r = +is.na(Ozone)), r ~ Temp), "formula")
  expect_refusal(response_weights(airquality, Ozone ~ I(Month == 6 & Day < 7)), "data")
  expect_refusal(response_weights(airquality, Ozone ~ Month + Day, method = "classes"), "data")
  expect_refusal(dropout_weights(data, y ~ count, id, time), "formula")
  expect_refusal(dropout_weights(data[c(1, 1:8), ], staying, id, time), "data")
  expect_refusal(dropout_weights(transform(data, time = paste(time)), staying, id, time), "data")
  expect_refusal(weighted_gee(y ~ count, data, id, time, years, corstr = "ar1"), "formula")
  expect_refusal(weighted_gee(y ~ time, data, id, corstr = "ar1"), "argument")
  expect_refusal(weighted_glm(y ~ time, data, -years), "weights")
})
