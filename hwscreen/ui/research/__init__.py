"""The pages for cohorts and models."""
