FROM __BASE__ AS build
ENV PIP_NO_CACHE_DIR=1
WORKDIR /app
RUN python -m venv /venv
__STEPS__

FROM __BASE__
ENV PATH=/venv/bin:$PATH PYTHONUNBUFFERED=1 PORT=__PORT__
WORKDIR /app
COPY --from=build /venv /venv
COPY . .
USER 1000
EXPOSE __PORT__
CMD __COMMAND__
