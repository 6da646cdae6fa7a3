data <- with_gaps(people())
terms_of <- function(column, ...) {
  plan <- imputation_plan(data, ...)
  plan$predictors[[match(column, plan$column)]]
}

test_that("each type gets its default method", {
  expect_identical(
    impute(data, m = 1, seed = 1)$method,
    c(
      age = "",
      weight = "pmm",
      height = "pmm",
      smokes = "logreg",
      region = "polyreg",
      health = "polr"
    )
  )
})

test_that("formulas expand as R's do", {
  sides <- expression(
    age * height * region - age:region,
    (age + height + smokes)^2,
    region / age,
    age + height %in% region,
    1,
    log(age):smokes + I(height^2)
  )
  parts <- function(labels) sort(vapply(strsplit(labels, ":"), function(x) toString(sort(x)), ""))
  for (side in sides) {
    formula <- as.formula(call("~", quote(weight), side))
    ours <- terms_of("weight", by_pmm(formula), visitSequence = "revmonotone")
    expect_identical(parts(ours), parts(labels(terms(formula))))
  }
})

test_that("a dot is the default predictors, without the column itself", {
  expect_identical(
    terms_of("weight", weight ~ . - region, leave(health)),
    c("age", "height", "smokes")
  )
  rule <- by_pmm(c(weight, height) ~ . + weight:age)
  expect_contains(terms_of("height", rule), c("weight", "age:weight"))
  expect_false(any(grepl("weight", terms_of("weight", rule))))
})

test_that("the left side takes tidyselect, and rules come in lists", {
  rules <- lapply(c("weight", "height"), function(name) by_normal(all_of(name) ~ age))
  same <- list(rules, by_normal(ends_with("ght") ~ age), by_normal(where(is.numeric) ~ age))
  results <- lapply(same, function(rule) impute(data, rule, m = 1, seed = 1)$imp)
  expect_identical(results[[1]], results[[2]])
  expect_identical(results[[1]], results[[3]])
})

test_that("a left column is untouched, and is as if absent", {
  imp <- impute(data, leave(height), m = 2, seed = 1)
  expect_identical(complete(imp)$height, data$height)
  expect_identical(complete(imp)[-3], complete(impute(data[-3], m = 2, seed = 1)))
})

test_that("only the named predictors are used", {
  withr::local_seed(1)
  x <- rnorm(1000)
  twins <- data.frame(x, noise = rnorm(1000), y = hide(x, 0.5))
  follows <- function(...) cor(impute(twins, ..., m = 1, seed = 1)$imp$y[[1]], x[is.na(twins$y)])
  expect_gt(follows(), 0.99)
  expect_lt(abs(follows(y ~ noise)), 0.15)
})

test_that("products and expressions of incomplete columns are kept current", {
  withr::local_seed(1)
  a <- rnorm(600, 5)
  g <- gl(2, 1, 600)
  frame <- data.frame(a = hide(a), g = hide(g), y = hide(a * (g == "2") + sin(a)))
  imp <- impute(
    frame,
    by_normal(y ~ a * g + sin(a)),
    a ~ 1,
    g ~ 1,
    m = 2,
    seed = 1,
    visitSequence = "roman"
  )
  expect_identical(imp$iteration, 1L)
  gaps <- complete(imp)[is.na(frame$y), ]
  expect_gt(cor(gaps$y, gaps$a * (gaps$g == "2") + sin(gaps$a)), 0.5)
  imp <- impute(
    frame,
    by_normal(y ~ a * g + sin(a)),
    m = 2,
    maxit = 60,
    seed = 1,
    visitSequence = "roman"
  )
  gaps <- complete(imp)[is.na(frame$y), ]
  expect_gt(cor(gaps$y, gaps$a * (gaps$g == "2") + sin(gaps$a)), 0.85)
})

test_that("columns are visited from most to least observed, or as told", {
  frame <- people()
  frame$weight[1:30] <- frame$height[21:30] <- frame$smokes[31:50] <- NA
  order <- function(...) impute(frame, m = 1, maxit = 1, seed = 1, ...)$visitSequence
  expect_identical(order(), c("height", "smokes", "weight"))
  expect_identical(order(visitSequence = "smokes"), c("smokes", "height", "weight"))
  expect_identical(order(visitSequence = 1:6), c("weight", "height", "smokes"))
  expect_identical(order(visitSequence = "revmonotone"), c("weight", "smokes", "height"))
})

test_that("a monotone pattern takes one pass, and keeps its associations", {
  withr::local_seed(1)
  waves <- as.data.frame(matrix(rnorm(12000), 4000) %*% chol(0.2 * diag(3) + 0.8))
  waves[waves$V1 > 0.5, 2:3] <- NA
  waves$V3[which(waves$V2 < -0.8)] <- NA
  imp <- impute(waves[3:1], by_normal(everything() ~ .), m = 5, seed = 1)
  expect_identical(imp$iteration, 1L)
  expect_equal(unname(cor(complete(imp, "stacked"))), 0.2 * diag(3) + 0.8, tolerance = 0.02)
  waves$V1[which(!is.na(waves$V3))[1]] <- NA
  expect_identical(impute(waves, m = 1, seed = 1)$iteration, 10L)
})

test_that("chains start from a sequential fill, not from the margins", {
  withr::local_seed(1)
  x <- rnorm(1000)
  frame <- data.frame(
    a = hide(x + rnorm(1000, 0, 0.2), 0.1),
    b = hide(x + rnorm(1000, 0, 0.2), 0.5)
  )
  start <- complete(impute(frame, m = 1, maxit = 0, seed = 1))
  expect_gt(cor(start[is.na(frame$b), ])[1, 2], 0.9)
})

test_that("mistaken rules and arguments are refused with a hint", {
  expect_refusal(impute(data, by_pmm(weight ~ .), by_normal(ends_with("ght") ~ .)), "rule")
  expect_refusal(impute(data, by_pmm(wieght ~ .)), "rule")
  expect_refusal(impute(data, by_pmm(starts_with("z") ~ .)), "rule")
  expect_refusal(impute(data, by_pmm(weight)), "rule")
  expect_refusal(impute(data, 5), "rule")
  expect_refusal(impute(data, maxiter = 5), "argument")
  expect_refusal(impute(data, by_pmm(weight ~ ., donor = 5)), "argument")
  expect_refusal(impute(data, m = 0), "argument")
  expect_refusal(impute(data, visitSequence = "hieght"), "argument")
  expect_refusal(impute(data, weight ~ agee), "formula")
  expect_refusal(impute(data, weight ~ age - 1), "formula")
  expect_refusal(impute(data, by_pmm(weight ~ age + (1 | region))), "formula")
  expect_refusal(impute(data, weight ~ age + log(weight)), "formula")
  expect_refusal(impute(data, weight ~ age, leave(age)), "formula")
  expect_refusal(impute(data, weight ~ log(age - 30)), "expression")
  expect_refusal(
    impute(data, by_normal(smokes ~ .), by_pmm(region ~ .), by_logit(height ~ .)),
    "columns"
  )
})

test_that("a plan and a result print", {
  data$id <- seq_len(300)
  rules <- list(leave(health), derive(bmi = weight / height^2), by_normal(weight ~ age * smokes))
  expect_snapshot(imputation_plan(data, rules, m = 5))
  expect_snapshot(impute(data, rules, m = 5, seed = 1))
  expect_snapshot(rules)
})

test_that("a product has its margins only if they have theirs", {
  terms <- list(1:3, 1L, 2L, 1:2, c(1L, 3L), 2:3, 3L, c(1L, 4L), c(1L, 2L, 4L), c(2L, 4L))
  expect_identical(has_margins(terms), rep(c(TRUE, FALSE), c(7, 3)))
  expect_identical(has_margins(list()), logical())
})
