"""The REST API. Thin, like the views: parse, call an action or a query, answer."""
