reference_file <- function(name) shared_file("data", name)

expect_agreement <- function(rows) {
  expect_identical(paste(rows$quantity, rows$figure)[!rows$gap <= 1], character())
}

test_that("High School and Beyond agrees with the UCLA seminar", {
  skip_if_not_installed("haven")
  expect_agreement(seminar_regressions(reference_file))
  expect_agreement(seminar_joint(reference_file))
  expect_agreement(seminar_chained(reference_file))
})

test_that("all of its columns as predictors move no estimate by half a standard error", {
  rows <- seminar_chained(reference_file, unused = NULL)
  is_error <- endsWith(rows$quantity, "SE")
  published <- as.double(rows$printed)
  expect_lt(max(abs(rows$ours - published)[!is_error] / published[is_error]), 0.5)
})

test_that("df, FMI and efficiency are the seminar's on few complete-data df", {
  expect_agreement(seminar_variances())
})

test_that("NHANES mortality agrees with Bartlett's course", {
  skip_if_not_installed("haven")
  expect_agreement(mortality_imputed(reference_file))
})

test_that("Stata's flong imputations pool to its printed digits", {
  skip_if_not_installed("haven")
  expect_agreement(mortality_stored(reference_file))
  long <- haven::read_dta(reference_file("prac3imps.dta"))
  imp <- as_imputed(withr::with_seed(1, long[sample(nrow(long)), ]))
  fits <- with(imp, glm(mortality_model, binomial, epsilon = 1e-13))
  expect_agreement(mortality_digits(pool(fits)))
})

test_that("Stata's mlong imputations pool to its printed digits", {
  rows <- heart_stored(reference_file)
  # These round the other way: .066277651 to Stata's .0662776, and .13106186 to its .1310618.
  near <- rows$printed %in% c(".0662776", ".1310618")
  expect_agreement(rows[!near, ])
  expect_lt(max(rows$gap[near]), 1.2)
})

test_that("the antidepressant trial gives the four published results", {
  expect_agreement(antidepressant_trial(reference_file))
})

test_that("EM gives the published figures", {
  expect_agreement(cholesterol_em(reference_file))
  fitness <- fitness_em(reference_file)
  expect_agreement(fitness)
  expect_equal(fitness$ours, as.double(fitness$printed), tolerance = 1e-6)
})
