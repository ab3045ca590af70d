"""The page's routes. `public` serves its code, which holds no data; `private` sits behind the token."""

from fastapi import APIRouter

public = APIRouter(include_in_schema=False)
private = APIRouter(include_in_schema=False)
