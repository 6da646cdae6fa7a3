#' Carry on from a result
#'
#' `impute_more()` adds imputations, or iterations to those that there are. Added
#' imputations are the very ones that a larger `m` would have given. Added
#' iterations go on from the saved values, so they differ from a longer run's, but
#' only as another seed's would.
#'
#' `impute_new()` fills the gaps of new rows, such as a test set, from models of the
#' training data. Each imputation uses that imputation of the training data, which
#' stays as it is. Nothing is learnt from the new rows: no coefficient, donor,
#' centre, knot or choice of predictors. A column that was complete in the training
#' data gets its rule, or its default.
#'
#' Both work on a result that was saved and read again. It holds its rules and
#' the objects that they name, but not what those objects use in turn.
#'
#' @param imp A result of [impute()].
#' @param m How many imputations to add.
#' @param maxit For `impute_more()`, how many iterations to add. For
#'   `impute_new()`, how many to run: by default as many as `imp` had, and at least 10.
#' @param newdata A data frame with the columns of the training data, in any order.
#'   Those that were in [leave()] may be absent, and come back empty. Further
#'   columns are carried along. A
#'   category that the training data lack predicts as a typical one.
#' @param seed A whole number; by default that of `imp`.
#' @inheritParams impute
#' @returns A result like that of [impute()]. For `impute_new()` it holds the new
#'   rows only, and cannot itself be carried on.
#' @examples
#' imp <- impute(airquality[1:120, ], m = 5, seed = 1)
#' impute_more(imp, m = 15)
#' impute_more(imp, maxit = 20)
#' tail(complete(impute_new(imp, airquality[121:153, ])))
#' @export
impute_more <- function(imp, m = 0, maxit = 0, threads = NULL, future = FALSE) {
  setup <- saved_setup(imp)
  m <- check_whole(m, 0)
  maxit <- check_whole(maxit, 0)
  if (m + maxit == 0) {
    refuse("argument", "Say what to add, as in {.code m = 20} or {.code maxit = 10}.")
  }
  plan <- plan_setup(given_data(imp), setup)
  check_same_plan(plan, imp)
  run <- saved_run(imp, plan)
  remote <- if (check_future(future)) list(data = given_data(imp), threads = threads)
  if (maxit > 0 && !plan$one_pass) {
    spec <- run_spec(plan, run$chains, maxit, imp$seed, threads, swept = run$sweeps)
    run <- join_sweeps(run, run_plan(plan, spec, run$cells, remote), imp$iteration)
  }
  spec <- run_spec(plan, max(run$chains) + seq_len(max(m, 1)), run$sweeps, imp$seed, threads)
  if (m > 0) {
    run <- join_chains(run, run_plan(plan, spec, remote = remote))
  }
  plan$codes <- imp$codes
  new_imputed(plan, spec, run, imp$call)
}

#' @rdname impute_more
#' @export
impute_new <- function(imp, newdata, maxit = NULL, seed = NULL, threads = NULL) {
  setup <- saved_setup(imp)
  maxit <- if (is.null(maxit)) max(imp$iteration, 10L) else check_whole(maxit, 0)
  seed <- if (is.null(seed)) imp$seed else check_whole(seed, -.Machine$integer.max)
  data <- given_data(imp)
  newdata <- check_data(newdata, "newdata")
  trained <- plan_setup(data, setup)
  check_same_plan(trained, imp)
  plan <- plan_setup(data, setup, with_all_columns(newdata, trained, data))
  plan$view$like <- newdata
  spec <- run_spec(plan, seq_len(imp$m), maxit, seed, threads)
  starts <- training_cells(imp, trained, plan)
  result <- new_imputed(plan, spec, run_plan(plan, spec, starts), match.call())
  result[c("setup", "state")] <- list(NULL)
  result
}

# The saved cells, in the gaps of a plan that has new rows below them.
training_cells <- function(imp, trained, plan) {
  cells <- saved_run(imp, trained)$cells
  lapply(seq_len(imp$setup$width), function(j) {
    gaps <- trained$variables[[j]]$gaps
    lapply(cells[[j]], `[`, match(plan$variables[[j]]$gaps, gaps[gaps <= plan$frozen]))
  })
}

saved_setup <- function(imp) {
  check_imputed(imp)
  if (is.null(imp$setup)) {
    refuse(
      "argument",
      c(
        "{.arg imp} holds no models, as it came from {.fn impute_new}, {.fn as_imputed}
          or {.fn modify_imputed}.",
        i = "Carry on from a result of {.fn impute}."
      )
    )
  }
  restored_setup(imp$setup)
}

# The stored data without the columns that `derive()` added.
given_data <- function(imp) {
  rebuild_frame(frame_columns(imp$data)[seq_len(imp$setup$width)], imp$data)
}

check_same_plan <- function(plan, imp) {
  shown <- lapply(shown_gaps(plan), `[[`, "rows")
  if (!identical(shown, lapply(gap_rows(imp), as.integer))) {
    refuse(
      "argument",
      c(
        "The rules of {.arg imp} no longer give the gaps that it filled.",
        i = "Its data, or something that a rule uses, has changed. Restore that, or impute anew."
      )
    )
  }
}

# Columns that no model needs may be absent from the new rows.
with_all_columns <- function(new, trained, data) {
  absent <- which(!working_names(data) %in% working_names(new))
  used <- unlist(lapply(trained$variables, `[[`, "inputs"))
  spare <- variable_roles(trained$variables[absent]) %in% c("leave", "derive") & !absent %in% used
  if (!all(spare)) {
    refuse(
      "data",
      c(
        "{.arg newdata} lacks {.var {names(data)[absent[!spare]]}}.",
        i = "Add each as a column of {.code NA} if it is unknown."
      )
    )
  }
  empty <- lapply(frame_columns(data)[absent], vctrs::vec_init, nrow(new))
  plain_frame(c(frame_columns(new), empty))
}
