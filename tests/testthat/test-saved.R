test_that("results that were saved in format 1 open whole", {
  saved <- readRDS(test_path("fixtures", "format-1.rds"))
  expect_identical(complete(saved$imp, "long"), saved$long)
  expect_output(print(saved$imp), "3 imputations")
  expect_identical(complete(impute_more(saved$imp, m = 1), 3), complete(saved$imp, 3))
  expect_false(anyNA(complete(impute_new(saved$imp, saved$imp$data[1:9, 1:7]))))
  expect_equal(tidy(saved$pooled), saved$table)
  tested <- as.data.frame(pool_test(saved$pooled, ~region, method = "lrt"))
  expect_equal(tested, saved$test, tolerance = 1e-6)
  expect_equal(tidy(pool(with(saved$imp, lm(weight ~ age + region)))), saved$table)
})

test_that("saved results of every kind of model open, complete and continue", {
  files <- test_path("fixtures", c("format-1-models.rds", "format-1-clusters.rds"))
  for (saved in unlist(lapply(files, readRDS), recursive = FALSE)) {
    expect_identical(complete(saved$imp, "long"), saved$long)
    expect_equal(convergence(saved$imp), saved$convergence)
    more <- impute_more(saved$imp, m = 1)
    expect_identical(complete(more, 2), complete(saved$imp, 2))
    expect_identical(is.na(complete(more, 3)), is.na(complete(more, 2)))
    expect_identical(is.na(complete(impute_more(more, maxit = 1))), is.na(complete(more)))
  }
})
