found <- function(diagnosis, problem) diagnosis[diagnosis$problem == problem, ]

test_that("ordinary data give no finding", {
  expect_snapshot(diagnose(with_gaps(people(1000))))
})

test_that("an empty cell and a sparse category are named, with what to collapse", {
  cells <- expand.grid(x = factor(0:2), y = factor(0:1))
  data <- cells[rep(1:6, c(25, 17, 2, 12, 9, 0)), ]
  data <- rbind(data, data.frame(x = c(NA, "0"), y = c("1", NA)))
  data$grade <- ordered(
    c(NA, rep(c("low", "middle", "high"), c(40, 23, 3))),
    c("low", "middle", "high")
  )
  diagnosis <- diagnose(data, y ~ x, x ~ 1, grade ~ 1)
  expect_identical(found(diagnosis, "empty_cells")$with, list("x"))
  expect_setequal(found(diagnosis, "sparse")$column, c("x", "grade"))
  expect_snapshot(diagnosis)
})

test_that("perfect predictors are found, numbers and categories alike", {
  data <- transform(people(), heavy = weight > 80, north = region == "n")
  perfect <- found(diagnose(with_gaps(data, c("heavy", "north"))), "perfect")
  expect_identical(unlist(perfect$with[order(perfect$column)]), c("weight", "region"))
})

test_that("variance inflation factors are those of the regressions", {
  data <- people()[1:3]
  data$pounds <- round(2.2 * data$weight, -1)
  data$height[1:20] <- NA
  diagnosis <- diagnose(data)
  vif <- 1 / (1 - summary(lm(pounds ~ ., data))$r.squared)
  expect_equal(attr(diagnosis, "vif")[["pounds"]], vif)
  set <- found(diagnosis, "collinear")
  expect_setequal(c(set$column, unlist(set$with)), c("weight", "pounds"))

  data <- transform(data[1:3], total = age + weight)
  set <- found(diagnose(data), "collinear")
  expect_setequal(c(set$column, unlist(set$with)), c("age", "weight", "total"))
  expect_identical(set$size, Inf)
})

test_that("a copy is found without a complete row, as are columns that never meet", {
  data <- transform(people()[1:3], pounds = 2.2 * weight)
  data$age[1:150] <- data$height[151:300] <- NA
  diagnosis <- diagnose(data)
  expect_setequal(unlist(found(diagnosis, "collinear")[c("column", "with")]), c("weight", "pounds"))
  expect_setequal(found(diagnosis, "overlap")$column, c("age", "height"))
})

test_that("a model too large for its data, and an unseen level, are found", {
  withr::local_seed(1)
  data <- data.frame(y = c(rnorm(30), rep(NA, 10)), site = gl(4, 10), matrix(rnorm(400), 40))
  diagnosis <- diagnose(data)
  expect_identical(found(diagnosis, "too_large")$column, "y")
  expect_identical(found(diagnosis, "unseen")$size, 10)
  expect_identical(nrow(diagnose(data, y ~ X1 + X2)), 0L)
})

test_that("a cluster's constant counts once in each cluster", {
  data <- pupils(12)
  data$size[data$school > 8] <- NA
  found <- diagnose(data, by_multilevel(score ~ ses + (1 | school)))
  expect_match(found$finding[found$problem == "too_large"], "size has 8 observed clusters")
  expect_false("too_large" %in% diagnose(data)$problem)
})

test_that("a label of clusters that predicts as a number is told of, and changes nothing", {
  run <- function(data) impute(data, m = 1, maxit = 2, seed = 1, threads = 1)
  expect_message(imp <- run(dropout_trial), "by_multilevel", class = "lacuna_message_clusters")
  advice <- "Add by_multilevel(y ~ . + (1 | patient)) for your outcome y, or else leave(patient)."
  note <- paste("Seems to label clusters of rows, but predicts as a plain number.", advice)
  expect_identical(events(imp)$note[events(imp)$column == "patient"], note)
  expect_true(paste("patient:", note) %in% attr(imputation_plan(dropout_trial), "notes"))
  found <- diagnose(dropout_trial)[1, ]
  expect_identical(list(found$problem, found$size, found$advice), list("clusters", 240, advice))
  renamed <- rlang::set_names(dropout_trial, c("x", names(dropout_trial)[-1]))
  expect_identical(expect_no_message(run(renamed))$imp$change, imp$imp$change)
})

test_that("ordinary columns, and labels that a rule deals with, are not taken for clusters", {
  withr::local_seed(1)
  told <- function(data, ...) length(unmodelled_clusters(make_job(data, ...)$plan)) > 0
  y <- hide(rnorm(200))
  named <- function(name, x) told(rlang::set_names(data.frame(x, y), c(name, "y")))
  runs <- rep(1:20, each = 10)
  for (name in c("id", "Subject", "school", "patient_id", "PatientNo", "hhid", "USUBJID")) {
    expect_true(named(name, runs), label = name)
  }
  for (name in c("age", "year", "Month", "day", "visits", "patients", "year_id", "paid", "lipid")) {
    expect_false(named(name, runs), label = name)
  }
  expect_true(named("patient", sample(runs)))
  expect_true(named("school", sample(rep(1:50, 4))))
  expect_false(named("school", sample(8:18, 200, TRUE)))
  expect_false(named("patient", 1:200))
  expect_false(named("site", runs / 3))
  expect_false(told(airquality))
  expect_false(told(health_survey))
  expect_true(told(school_scores))
  expect_false(told(school_scores, leave(school)))
  expect_false(told(school_scores, by_multilevel(score ~ . + (1 | school))))
  expect_false(told(school_scores, score ~ . + factor(school)))
})
