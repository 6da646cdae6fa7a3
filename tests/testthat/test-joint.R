all_joint <- function(...) by_joint_normal(everything() ~ 1, ...)

correlated <- function(n, q, r = 0.6, seed = 1) {
  withr::local_seed(seed)
  as.data.frame(sqrt(r) * rnorm(n) + sqrt(1 - r) * matrix(rnorm(n * q), n))
}

test_that("monotone data have the exact posterior, under each prior and for any size of pattern", {
  # V3 on V2 and V1 is a regression on the complete rows, whose residual variance is its sum of
  # squares over a chi-square. The 3 rows stand as they are; the 90 are summarised.
  for (gaps in c(3, 90)) {
    data <- correlated(40 + gaps, 3)
    data$V3[1:gaps] <- NA
    data$V2[1] <- NA
    fit <- lm(V3 ~ V1 + V2, data)
    for (prior in c("uniform", "jeffreys")) {
      rule <- by_joint_normal(c(V2, V3) ~ V1, prior = prior, burnin = 40000)
      trace <- impute(data, rule, m = 0, seed = 1)[[1]]$trace
      slope <- trace$`cov(V2, V3)` / trace$`var(V2)`
      residual <- trace$`var(V3)` - slope^2 * trace$`var(V2)`
      df <- 38 - if (prior == "uniform") 3 else 0
      expect_equal(mean(residual), deviance(fit) / (df - 2), tolerance = 0.012)
      expect_lt(abs(mean(slope) - coef(fit)[[3]]), 0.06 * sd(slope))
      expect_equal(sd(slope), sqrt(vcov(fit)[3, 3] * 37 / (df - 2)), tolerance = 0.03)
    }
  }
})

test_that("traced coefficients are in R's terms and the data's units", {
  data <- with_gaps(people(2000), c("weight", "height"))
  traced <- impute(data, by_joint_normal(c(weight, height) ~ age + region), m = 0, seed = 1)
  trace <- traced[[1]]$trace
  expect_identical(trace$step, seq_len(1000 + traced[[1]]$spacing))
  fit <- em_normal(data[c("weight", "height", "age", "region")], given = ~ age + region)
  drawn <- trace[paste("weight ~", rownames(coef(fit)))]
  expect_lt(max(abs(colMeans(drawn) - coef(fit)[, "weight"]) / sapply(drawn, sd)), 0.15)
  expect_equal(mean(trace$`var(height)`), fit$cov[2, 2], tolerance = 0.02)
  expect_equal(acf(trace$worst, 1, plot = FALSE)$acf[2], fit$worst_fraction, tolerance = 0.35)
})

test_that("the spacing follows EM's rate, so that imputations are independent", {
  data <- correlated(3000, 2)
  data$V1[1:1400] <- data$V2[1401:2800] <- NA
  imp <- impute(data, all_joint(), m = 300, seed = 1)
  expect_gt(imp$joint[[1]]$spacing, 25)
  trace <- imp$joint[[1]]$trace
  ends <- trace$worst[!duplicated(trace$imputation, fromLast = TRUE)]
  long <- impute(data, all_joint(burnin = 30000), m = 0, seed = 2)[[1]]$trace$worst
  expect_equal(sd(ends), sd(long), tolerance = 0.15)
  spread <- impute(data, all_joint(overdispersed = TRUE), m = 100, seed = 1)$joint[[1]]$trace
  expect_gt(sd(spread$worst[spread$step == 1]), 1.5 * sd(long))
  expect_equal(sd(spread$worst[spread$step == 100]), sd(long), tolerance = 0.25)
})

test_that("latent variables recover a probit's shares and associations under a strong mechanism", {
  full <- correlated(6000, 4)
  full$V2 <- full$V2 > qnorm(0.9)
  full$V3 <- cut(full$V3, c(-Inf, -1, 0, 0.3, 1.5, Inf), ordered_result = TRUE)
  withr::local_seed(1)
  full$g <- letters[max.col(cbind(0, full$V4, -full$V4 - 1) + rnorm(18000))]
  data <- full
  for (j in 2:5) {
    data[[j]][runif(6000) < plogis(1.5 * full$V1 - 0.7)] <- NA
  }
  imp <- impute(data, all_joint(), m = 5, seed = 1)
  expect_filled(imp, data)
  design <- function(d) model.matrix(~ V2 + as.character(V3) + V4 + g, d)[, -1]
  ours <- design(complete(imp, "stacked"))
  expect_lt(max(abs(colMeans(ours) - colMeans(design(full))) / apply(ours, 2, sd)), 0.06)
  expect_lt(max(abs(cor(ours) - cor(design(full)))), 0.06)
})

test_that("bounds by name truncate the draw, and other columns follow it", {
  data <- correlated(2000, 3, r = 0.9)
  data[1:1000, 2:3] <- NA
  lowest <- list(V2 = 1)
  imp <- impute(data, by_joint_normal(c(V2, V3) ~ 1, lower = lowest), m = 5, seed = 1)
  expect_gt(min(imputed(imp, "V2")), 1)
  expect_equal(mean(imputed(imp, "V2")), dnorm(1) / pnorm(-1), tolerance = 0.03)
  expect_equal(mean(imputed(imp, "V3")), 0.9 * dnorm(1) / pnorm(-1), tolerance = 0.08)
  # Two bounded columns, of which the later restricts the earlier.
  imp <- impute(
    data,
    by_joint_normal(c(V2, V3) ~ 1, lower = list(V2 = -9, V3 = 1)),
    m = 5,
    seed = 1
  )
  expect_equal(mean(imputed(imp, "V2")), 0.9 * dnorm(1) / pnorm(-1), tolerance = 0.08)
  data$V2[1001:1200] <- NA
  data$V3 <- pmax(data$V3, data$V2, na.rm = FALSE)
  imp <- impute(data, all_joint(lower = list(V3 = V2)), m = 3, seed = 1)
  expect_true(all(with(complete(imp, "stacked"), V3 >= V2)))
})

test_that("a block stands among chained equations, conditions, groups and new rows", {
  data <- transform(people(600), packs = (smokes == "yes") * (1 + age %% 3), site = 1:2)
  data <- with_gaps(data, 2:7)
  rules <- list(
    by_joint_normal(c(weight, smokes, health) ~ ., transform = list(weight = log), round = TRUE),
    by_pmm(packs ~ ., when = smokes == "yes", otherwise = 0)
  )
  imp <- impute(data, rules, groups = ~site, m = 2, maxit = 3, seed = 1)
  expect_identical(predictors_of(imp, "weight"), c("age", "height", "smokes", "region", "health"))
  expect_identical(vapply(imp$joint, `[[`, "", "group"), c("site = 1", "site = 2"))
  expect_identical(imputed(imp, "weight") %% 1, numeric(240))
  more <- impute_more(imp, m = 1, maxit = 2)
  expect_identical(anyDuplicated(more$joint[[1]]$trace[1:2]), 0L)
  for (result in list(imp, more, impute_new(imp, data[1:50, ]))) {
    done <- complete(result, "stacked")
    expect_false(anyNA(done))
    expect_identical(done$packs > 0, done$smokes == "yes")
  }
  alone <- impute(data[1:6], all_joint(), m = 3, seed = 1)
  added <- impute_more(impute(data[1:6], all_joint(), m = 2, seed = 1), m = 1)
  expect_identical(added[c("imp", "joint")], alone[c("imp", "joint")])
})

test_that("a singular covariance gets a ridge and an event, and sound values", {
  data <- correlated(300, 3)
  total <- with_gaps(transform(data, total = V1 + V2 + V3))
  imp <- impute(total, all_joint(), m = 2, seed = 1)
  expect_lt(max(abs(with(complete(imp), total - V1 - V2 - V3))), 0.01)
  apart <- transform(data, V2 = replace(V2, 1:150, NA), V3 = replace(V3, 151:300, NA))
  expect_true("apart" %in% causes_of(impute(apart, all_joint(), m = 2, seed = 1), "V3"))
  unseen <- transform(data, g = factor(rep(1:3, 100)), V2 = replace(V2, 3 * 1:100, NA))
  source(shared_file("cases", "cases.R"), local = TRUE)
  marijuana <- read.table(shared_file("data", "marijuana.txt"), header = TRUE)
  likert <- withr::with_preserve_seed(cases$likert_indicators()$data)
  for (data in list(total, apart, unseen, with_gaps(correlated(20, 60)), marijuana, likert)) {
    for (latent in c(TRUE, FALSE)) {
      imp <- impute(data, all_joint(latent = latent), m = 5, seed = 1)
      expect_true("ridge" %in% events(imp)$cause)
      expect_false(any(events(imp)$cause %in% c("firmed", "simplified")))
      scores <- lapply(names(Filter(anyNA, data)), function(name) {
        (imputed(imp, name) - mean(data[[name]], na.rm = TRUE)) / sd(data[[name]], na.rm = TRUE)
      })
      expect_lt(sqrt(mean(unlist(scores)^2)), 1.6)
    }
  }
  expect_identical(nrow(events(impute(airquality, all_joint(), seed = 1))), 0L)
})

test_that("indicators taken as normal are imputed with fractions", {
  hsb <- seminar_indicators(seminar_data(function(name) shared_file("data", name)))
  rule <- by_joint_normal(!SOCST ~ SOCST, latent = FALSE, prior = "uniform")
  expect_gt(length(unique(imputed(impute(hsb, rule, m = 10, seed = 1), "female"))), 100)
})

test_that("mistakes in a joint rule are refused", {
  expect_refusal(impute(airquality, by_joint_normal(c(Ozone, Solar.R) ~ log(Ozone))), "formula")
  expect_refusal(impute(airquality, all_joint(lower = list(ozone = 0))), "rule")
  expect_refusal(all_joint(prior = "jeffreys", ridge = 1), "argument")
  expect_refusal(impute(airquality, m = 0), "argument")
})
