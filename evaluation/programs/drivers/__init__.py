"""Scripts that run confined beside an evaluator, and print its result. They import none of ours."""
