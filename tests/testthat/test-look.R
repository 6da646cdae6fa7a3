small <- data.frame(
  a = c(1, 2, 3, 4, 5, NA),
  b = c(2, 1, 9, NA, NA, NA),
  `c d` = c("x", "y", "", "x", "x", " "),
  e = as.Date("2020-01-01") + 0:5,
  check.names = FALSE
)

test_that("counts and patterns, worked by hand", {
  summary <- missing_summary(small)
  expect_identical(summary$missing, c(1L, 3L, 2L, 0L))
  expect_identical(summary$max[1:3], c(5, 9, NA))
  expect_identical(missing_summary(small, "row")$missing, c(0L, 0L, 1L, 1L, 1L, 3L))
  expect_identical(which(missing_summary(small, "cell")$`c d_missing`), c(3L, 6L))
  patterns <- missing_patterns(small)
  expect_identical(patterns$patterns$rows, c(2L, 2L, 1L, 1L))
  expect_identical(patterns$patterns$monotone, c(TRUE, TRUE, FALSE, TRUE))
  expect_identical(patterns$nested, data.frame(column = "a", within = c("b", "c d")))
  expect_equal(patterns$coverage["b", ], c(a = 3, b = 3, `c d` = 2, e = 3) / 6)
  expect_true(missing_patterns(small[-3])$monotone)
  expect_snapshot(list(summary, patterns, missing_summary(cars), missing_patterns(cars[1])))
})

test_that("patterns of many columns are those of the rows", {
  data <- with_gaps(as.data.frame(matrix(0, 300, 70)), share = 0.01)
  patterns <- missing_patterns(data)
  keys <- function(missing) apply(missing, 1, paste, collapse = "")
  expect_identical(
    patterns$patterns$rows,
    as.vector(table(keys(is.na(data)))[keys(patterns$missing)])
  )
  expect_equal(patterns$coverage, crossprod(!is.na(data)) / 300)
})

test_that("predictors have cor.test()'s figures, and only the related are useful", {
  found <- missing_predictors(airquality, Ozone)
  row <- found[found$predictor == "Solar.R", ]
  for (part in list(list(airquality$Ozone, 3:4), list(+is.na(airquality$Ozone), 5:6))) {
    test <- cor.test(part[[1]], airquality$Solar.R)
    expect_equal(unname(unlist(row[part[[2]]])), unname(c(test$estimate, test$p.value)))
  }
  expect_equal(row$usable, 35 / 37)
  expect_setequal(found$predictor[found$useful], c("Temp", "Wind", "Solar.R"))
  expect_snapshot(found)
  expect_refusal(missing_predictors(cars), "data")
})

test_that("columns that can tell nothing are no predictors, but misread numbers are refused", {
  extra <- data.frame(remark = c(NA, paste("note", 2:153)), empty = NA, site = "a")
  expect_identical(missing_predictors(cbind(extra, airquality)), missing_predictors(airquality))
  expect_identical(
    missing_predictors(cbind(extra, airquality), Solar.R),
    missing_predictors(airquality, Solar.R)
  )
  misread <- transform(airquality, Wind = c(".", seq(0.5, 76, 0.5)))
  expect_refusal(missing_predictors(misread), "columns")
})

test_that("Little's test has its known value, and holds its level", {
  test <- little_test(airquality)
  expect_s3_class(test, "htest")
  expect_identical(unname(round(c(test$statistic, test$parameter), 3)), c(35.106, 14))
  expect_equal(little_test(rbind(airquality, NA))$statistic, test$statistic)
  p <- function(seed, ...) {
    little_test(make_missing(people(200, seed)[1:3], 2:3, ..., seed = seed))$p.value
  }
  expect_gt(ks.test(vapply(1:200, p, 0), "punif")$p.value, 0.01)
  expect_lt(p(1, by = ~age), 1e-4)
  expect_refusal(little_test(cars), "data")
})

test_that("values are deleted at the rate and by the log odds that were asked for", {
  full <- people(20000)
  slope <- function(gone, x) coef(glm(is.na(gone) ~ scale(x), binomial))[[2]]
  mar <- make_missing(
    full,
    weight,
    region,
    rate = c(0.1, 0.4),
    by = ~age,
    strength = -0.8,
    seed = 1
  )
  expect_equal(unname(colMeans(is.na(mar))), c(0, 0.1, 0, 0, 0.4, 0))
  expect_equal(slope(mar$region, full$age), -0.8, tolerance = 0.08)
  expect_equal(
    slope(make_missing(full, weight, mechanism = "mnar", seed = 1)$weight, full$weight),
    1,
    tolerance = 0.08
  )
  mcar <- make_missing(full, seed = 1)
  expect_lt(abs(slope(mcar$weight, full$weight)), 0.06)
  expect_identical(Map(fill_cells, full, lapply(mcar, missing_rows), NA), as.list(mcar))
  expect_false(anyNA(make_missing(full, mechanism = "MAR", seed = 1)$age))
  expect_refusal(make_missing(airquality, Wind, by = ~Ozone), "argument")
  expect_refusal(make_missing(cars, rate = 20), "argument")
})

test_that("each approach is the fit that it names", {
  own <- impute(airquality, m = 3, seed = 2)
  formula <- Temp ~ Ozone + Solar.R
  compared <- compare_approaches(airquality, formula, mine = own, m = 5, seed = 1)
  expect_like <- function(approach, fit) {
    rows <- compared[compared$approach == approach, ]
    expect_equal(
      cbind(rows$estimate, rows$std.error),
      unname(cbind(coef(fit), sqrt(diag(vcov(fit)))))
    )
  }
  expect_like("complete cases", lm(formula, airquality))
  means <- lapply(airquality, \(x) replace(x, is.na(x), mean(x, na.rm = TRUE)))
  expect_like("mean", lm(formula, means))
  expect_like("direct likelihood", ml_regression(formula, airquality))
  expect_like("multiple imputation", pool_glm(impute(airquality, m = 5, seed = 1), formula))
  expect_like("mine", pool_glm(own, formula))
  spread <- cov(airquality[c(4, 1, 2)], use = "pairwise")
  pairwise <- compared$estimate[compared$approach == "pairwise deletion"]
  expect_equal(pairwise[-1], unname(solve(spread[-1, -1], spread[-1, 1])))

  # Without gaps they all agree, in their SEs too.
  compared <- compare_approaches(mtcars, mpg ~ wt + factor(cyl), m = 2)
  for (approach in c("pairwise deletion", "regression", "stochastic")) {
    expect_like(approach, lm(mpg ~ wt + factor(cyl), mtcars))
  }
  data <- with_gaps(people())
  compared <- compare_approaches(
    data,
    smokes ~ age + region,
    family = binomial,
    full = people(),
    seed = 1
  )
  expect_like("full data", glm(smokes ~ age + region, binomial, people(), epsilon = 1e-14))
  expect_identical(nrow(compared), 24L)
})

test_that("the last value is carried forward, and an approach that fails says why", {
  data <- data.frame(y1 = c(1, NA, 3), y3 = c(NA, NA, 9.5), y2 = c(NA, 5L, NA), z = NA)
  expected <- data.frame(y1 = c(1, NA, 3), y3 = c(1, 5, 9.5), y2 = c(1L, 5L, 3L), z = NA)
  expect_identical(carried_forward(data, waves()), expected)
  expect_identical(carried_forward(data, waves(y1, y2, y3)), expected)
  data <- setNames(people()[1:3], c("age", "y1", "y2"))
  data$y1[1:150] <- data$y2[151:300] <- NA
  compared <- compare_approaches(data, age ~ y1 + y2, waves(), seed = 1)
  expect_match(attr(compared, "failed")[["complete cases"]], "only 0 complete rows")
  expect_named(
    attr(compared, "failed"),
    c("complete cases", "pairwise deletion", "last value", "direct likelihood")
  )
})

test_that("a summary counts the rows with one gap where no row is complete", {
  data <- data.frame(a = c(NA, NA, 1, NA), b = c(1, 2, NA, NA))
  expect_output(print(missing_summary(data)), "3\\s+with\\s+1,?\\s+(and\\s+)?1\\s+with\\s+2")
})

test_that("counts print without a warning where the decimal mark is a comma", {
  withr::local_options(OutDec = ",")
  expect_no_warning(expect_output(print(missing_summary(health_survey)), "1500"))
})
