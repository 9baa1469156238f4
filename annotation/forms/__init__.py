"""Forms only parse. The rules stand once, in the pydantic models that files and the API use too."""
