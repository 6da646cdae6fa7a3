# Everything but the call, and the environments of any functions.
expect_same_run <- function(ours, local) {
  parts <- setdiff(names(local), c("call", "setup"))
  expect_equal(unclass(ours)[parts], unclass(local)[parts], tolerance = 0)
}

local_workers <- function(..., env = parent.frame()) {
  skip_if_not_installed("future")
  skip_on_cran()
  old <- future::plan(...)
  withr::defer(future::plan(old), env)
}

# Two columns that are seldom seen together in the second group.
slow_data <- function() {
  withr::local_seed(1)
  data <- data.frame(g = rep(1:2, each = 600), x = rnorm(1200))
  data$y <- data$x + rnorm(1200)
  data$x[c(1:50, 601:890)] <- NA
  data$y[c(51:100, 911:1200)] <- NA
  data
}

test_that("parts of a run combine to the whole, in any order", {
  data <- with_gaps(people())
  rules <- list(by_joint_normal(c(weight, height) ~ .), derive(bmi = weight / height^2))
  run <- function(...) impute(data, rules, groups = ~I, ..., maxit = 3, seed = 1)
  data$I <- rep(1:2, 150)
  whole <- run(m = 5)
  parts <- lapply(list(5, 1:2, 3:4), function(chains) {
    unserialize(serialize(run(chains = chains), NULL))
  })
  expect_same_run(as_imputed(parts), whole)
  expect_identical(as_imputed(list(run(chains = c(4, 2)), run(chains = c(1, 3, 5))))$imp, whole$imp)
  expect_identical(complete(impute_more(parts[[3]], m = 1), 3), complete(whole, 5))
  expect_identical(
    complete(impute_more(parts[[1]], maxit = 2)),
    complete(impute_more(whole, maxit = 2), 5)
  )
  expect_refusal(as_imputed(list(whole, parts[[1]])), "parts")
  expect_refusal(as_imputed(list(whole, impute(data, chains = 6, maxit = 4, seed = 2))), "parts")
  expect_refusal(impute(data, chains = 1:2, seed = 1), "argument")
  expect_refusal(run(chains = 0:1), "argument")
})

test_that("workers give a local run's results, stopping included", {
  local_workers("multisession", workers = 2)
  same <- function(...) {
    local <- impute(..., seed = 1)
    expect_same_run(impute(..., seed = 1, future = TRUE), local)
    local
  }
  imp <- same(with_gaps(people()), m = 5, keep_models = TRUE)
  expect_same_run(impute_more(imp, 3, 2, future = TRUE), impute_more(imp, 3, 2))
  expect_gt(same(slow_data()[601:1200, ], m = 1)$iteration, 20)
  expect_gt(diff(same(slow_data(), groups = ~g, m = 6)$state$sweeps), 10)
  same(with_gaps(people(), "weight"), m = 3)
  same(people(), m = 2)
  same(with_gaps(pupils()), analysis_model(score ~ ses * size + (1 | school)), m = 3)
  same(with_gaps(people()), by_joint_normal(. ~ 1), m = 3)
})

test_that("the user's own objects, functions and packages reach the workers", {
  local_workers("multisession", workers = 2)
  withr::local_package("splines")
  withr::defer(rm("lacuna_power", "lacuna_index", envir = globalenv()))
  evalq(
    {
      lacuna_power <- 2
      lacuna_index <- function(w, h) w / h^lacuna_power + rnorm(length(w))
    },
    globalenv()
  )
  # As in a function of the user's script.
  script <- rlang::env(globalenv(), knots = 3)
  rules <- evalq(list(derive(bmi = lacuna_index(weight, height)), weight ~ ns(age, knots)), script)
  run <- function(...) impute(with_gaps(people()), rules, m = 3, maxit = 2, seed = 1, ...)
  imp <- run()
  expect_same_run(run(future = TRUE), imp)
  model <- evalq(weight ~ ns(age, knots) + lacuna_index(weight, height), script)
  fits <- function(...) withr::with_seed(1, with(imp, lm(model), ...))
  expect_identical(tidy(pool(fits(future = TRUE))), tidy(pool(fits())))
  expect_error(with(imp, stop("no fit"), future = TRUE), "no fit", class = "lacuna_error_with")
})

test_that("random analyses differ by imputation and by call, and others draw no seed", {
  imp <- impute(with_gaps(people()), m = 3, maxit = 1, seed = 1)
  withr::local_seed(1)
  before <- .Random.seed
  with(imp, mean(weight))
  expect_identical(.Random.seed, before)
  expect_length(unique(unlist(replicate(2, with(imp, runif(1))$analyses))), 6)
})

# Ends its own process, if that is a worker and nothing has taken its `file` away.
dying <- function(file, again = FALSE) {
  parent <- Sys.getpid()
  file.create(file)
  env <- list2env(list(file = file, again = again, parent = parent), parent = baseenv())
  function_body <- quote({
    if (Sys.getpid() != parent && (again || suppressWarnings(file.remove(file)))) {
      tools::pskill(Sys.getpid(), tools::SIGKILL)
    }
    x
  })
  rlang::new_function(rlang::pairlist2(x = ), function_body, env)
}

test_that("the work of a killed worker is sent again", {
  local_workers("multisession", workers = 2)
  file <- withr::local_tempfile()
  fatal <- dying(file)
  run <- function(...) impute(airquality, derive(copy = fatal(Ozone)), m = 4, seed = 1, ...)
  imp <- run()
  expect_same_run(suppressWarnings(run(future = TRUE)), imp)
  expect_false(file.exists(file))
  fatal <- dying(file)
  means <- suppressWarnings(with(imp, mean(fatal(Ozone)), future = TRUE))
  expect_false(file.exists(file))
  expect_identical(means$analyses, with(imp, mean(Ozone))$analyses)
})

test_that("work that always kills its worker gives an error that holds the rest", {
  local_workers("multisession", workers = 2)
  fatal <- dying(withr::local_tempfile(), again = TRUE)
  whole <- impute(airquality, by_normal(. ~ .), m = 4, maxit = 3, seed = 1)
  last <- complete(whole, 4)$Ozone
  check <- function(x) if (identical(x, last)) fatal(x) else x
  run <- function(...) {
    impute(
      airquality,
      by_normal(. ~ .),
      derive(done = is.na(check(Ozone))),
      maxit = 3,
      seed = 1,
      ...
    )
  }
  error <- expect_error(suppressWarnings(run(m = 4, future = TRUE)), class = "lacuna_error_workers")
  expect_snapshot_output(writeLines(c(error$message, error$body)))
  expect_same_run(as_imputed(list(error$finished, run(chains = 3:4))), run(m = 4))
  error <- expect_error(suppressWarnings(with(whole, mean(check(Ozone)), future = TRUE)), "fits of")
  expect_identical(unname(error$finished), with(whole, mean(Ozone))$analyses[1:2])
})

test_that("what the workers lack is named", {
  local_workers("multisession", workers = 2)
  attach(list(), name = "package:lacunaAbsent")
  withr::defer(detach("package:lacunaAbsent"))
  expect_error(suppressWarnings(impute(airquality, future = TRUE)), "lacunaAbsent")
})

test_that("work that waits for a mirai daemon is lost once none is left", {
  skip_if_not_installed("mirai")
  local_workers("multisession", workers = 2)
  as_mirai <- function(work) structure(work, class = c("MiraiFuture", class(work)))
  lost <- suppressWarnings(lost_or(await(as_mirai(future::future(Sys.sleep(60))))))
  expect_s3_class(lost, "FutureError")
  expect_match(conditionMessage(lost), "No mirai daemon")
  local_mocked_bindings(status = function() list(connections = 1L), .package = "mirai")
  expect_identical(await(as_mirai(future::future(is.null(Sys.sleep(0.2))))), TRUE)
})
