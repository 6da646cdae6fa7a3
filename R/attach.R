# mice has a `pool()` too, and ggplot2 a `derive()`.

.onAttach <- function(libname, pkgname) {
  setHook(packageEvent("mice", "attach"), note_masked_pool)
  # Nothing is lost by this, as `derive()` stands in for ggplot2's. The user's own rules stay.
  if (!any(lengths(conflictRules("ggplot2")) > 0) && ggplot2_has_derive()) {
    conflictRules("ggplot2", exclude = "derive")
  }
}

.onDetach <- function(libpath) {
  event <- packageEvent("mice", "attach")
  others <- Filter(function(hook) !identical(hook, note_masked_pool), getHook(event))
  setHook(event, others, "replace")
  if (identical(conflictRules("ggplot2"), list(mask.ok = NULL, exclude = "derive"))) {
    conflictRules("ggplot2", exclude = NULL)
  }
}

# By its version, as loading it would be slow.
ggplot2_has_derive <- function() {
  nzchar(system.file(package = "ggplot2")) && utils::packageVersion("ggplot2") >= "4.0.0"
}

note_masked_pool <- function(...) {
  if (is_from(get0("pool", globalenv(), mode = "function"), "mice")) {
    packageStartupMessage(
      "pool() is now mice's. It pools lacuna's fits, but pool_test(), variance_table() and the\n",
      "like cannot use its result. For lacuna's, write lacuna::pool(), or attach lacuna last."
    )
  }
}

is_from <- function(fun, package) {
  is.function(fun) && environmentName(topenv(environment(fun))) == package
}
