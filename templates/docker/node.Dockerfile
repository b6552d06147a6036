FROM __BASE__ AS build
WORKDIR /app
__STEPS__

FROM __BASE__
ENV NODE_ENV=production PORT=__PORT__
WORKDIR /app
COPY --from=build /app ./
USER 1000
EXPOSE __PORT__
# As process 1, Node ignores SIGTERM unless the program handles it: close the server there.
CMD __COMMAND__
