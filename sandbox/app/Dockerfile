ARG BASE
FROM ${BASE}
COPY service /app
USER 65534
ENTRYPOINT ["sh", "/app/serve.sh"]
CMD []
