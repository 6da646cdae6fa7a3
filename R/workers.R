#' Running on other processes and machines
#'
#' On one machine, `threads` is the quickest way to use all cores. Beyond one, there are two ways.
#' Both give results identical to a local run from the same seed, on like processors.
#'
#' @section Workers:
#' Set a plan with the future package, and add `future = TRUE` to [impute()], [impute_more()] or
#' [with()][with.lacuna_mids]. Any backend will do, such as `multisession`, `cluster`,
#' future.mirai's, or future.batchtools' for Slurm. The workers need this version of lacuna, and the
#' packages that you have attached. The objects and functions that rules or the analysis name are
#' sent along.
#'
#' Each worker gets the data once a round, and a share of the chains or fits. It runs them on
#' `threads`, by default the cores that future grants it. A run with `maxit` takes one round, as
#' does one that mixes in 10 iterations. Otherwise four chains are run again, twice as long each
#' round, until they show where to stop, and then all are run that far.
#'
#' Work whose worker is lost is sent again, twice at most. After that there is an error, which holds
#' the finished imputations or fits as `rlang::last_error()$finished`. A lost mirai daemon is not
#' replaced, and neither is any other worker before version 1.40 of future.
#'
#' @section Array jobs:
#' Give each task the same call, with a `seed`, a `maxit` and its own `chains`, and save its result.
#' [as_imputed()] combines a list of such parts, in the order of their chains.
#'
#' @examples
#' part <- function(chains) impute(airquality, chains = chains, maxit = 10, seed = 1)
#' as_imputed(list(part(1:3), part(4:6)))
#' @examplesIf interactive() && rlang::is_installed("future")
#' future::plan("multisession", workers = 2)
#' imp <- impute(airquality, seed = 1, future = TRUE)
#' pool(with(imp, lm(Ozone ~ Wind), future = TRUE))
#' future::plan("sequential")
#' @name workers
NULL

check_future <- function(future) {
  if (check_flag(future)) {
    rlang::check_installed("future", "for `future = TRUE`.")
  }
  future
}

# Neighbouring items, in as many shares as there are workers.
shares_of <- function(items) {
  count <- min(future::nbrOfWorkers(), length(items))
  unname(split(items, ceiling(seq_along(items) * count / length(items))))
}

# Calls the internal function `name` on the workers, with each of the `tasks` and then `shared`.
# `objects` are those of the user's that it will call. A task that is lost for good has its
# error in place of its value.
on_workers <- function(name, tasks, shared, objects, show = identity) {
  rlang::local_options(future.globals.maxSize = Inf)
  needs <- needs_of(objects)
  version <- getNamespaceVersion("lacuna")
  launch <- function(task) {
    globals <- c(needs$globals, list(.lacuna = list(name, version, task, shared)))
    work <- quote(do.call(asNamespace("lacuna")$as_worker, .lacuna, quote = TRUE))
    lost_or(future::future(
      work,
      substitute = FALSE,
      globals = globals,
      packages = needs$packages,
      seed = NULL
    ))
  }
  values <- vector("list", length(tasks))
  open <- seq_along(tasks)
  for (attempt in 1:3) {
    futures <- lapply(tasks[open], launch)
    for (k in seq_along(open)) {
      value <- futures[[k]]
      values[[open[k]]] <- if (is_lost(value)) value else lost_or(await(value))
      show(mean(lengths(values) > 0))
    }
    open <- which(vapply(values, is_lost, NA))
  }
  values
}

# mirai replaces no daemon, and holds work for ever once the last is gone.
await <- function(work) {
  while (inherits(work, "MiraiFuture") && !future::resolved(work)) {
    if (mirai::status()$connections == 0) {
      lost_or(future::value(future::cancel(work)))
      stop(future::FutureError("No mirai daemon is left."))
    }
    Sys.sleep(0.005)
  }
  future::value(work)
}

lost_or <- function(code) tryCatch(code, FutureError = identity)

is_lost <- function(value) inherits(value, "FutureError")

as_worker <- function(name, version, task, shared) {
  own <- getNamespaceVersion("lacuna")
  if (own != version) {
    refuse("workers", "A worker has lacuna {own}, and this session {version}. Install the same.")
  }
  do.call(name, c(list(task), shared), quote = TRUE)
}

# The global objects and the packages that some `objects` use in turn.
needs_of <- function(objects) {
  own <- function(f) if (!isNamespace(topenv(environment(f) %||% baseenv()))) list(f)
  functions <- as.list(rapply(list(objects), own, "function", how = "unlist"))
  names(functions) <- sprintf(".lacuna_%d", seq_along(functions))
  uses <- as.call(c(quote(list), rlang::syms(names(functions))))
  found <- future::getGlobalsAndPackages(uses, list2env(functions, parent = globalenv()))
  globals <- unclass(found$globals)
  list(globals = globals[!names(globals) %in% names(functions)], packages = rev(.packages()))
}

# `advice` is for the `finished` work, if there is any.
refuse_lost <- function(values, what, finished, advice) {
  refuse(
    "workers",
    c(
      "Workers failed three times on {what}.",
      i = "Mend the cause below, or check their memory and time limits, and set the plan again.",
      if (!is.null(finished)) {
        c(
          i = "The rest finished, and is in {.code rlang::last_error()$finished}.",
          as_bullets(advice, "i")
        )
      }
    ),
    finished = finished,
    parent = Find(is_lost, values)
  )
}
