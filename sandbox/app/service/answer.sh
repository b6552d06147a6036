#!/bin/sh
# Answers `GET /`, as a CGI script.
case $FAULT:$HTTP_USER_AGENT in
  never-ready:*) status='503 Service Unavailable' ;;
  http-500:kube-probe/*) status='200 OK' ;;
  http-500:*) status='500 Internal Server Error' ;;
  *) status='200 OK' ;;
esac
printf 'Status: %s\r\nContent-Type: text/plain\r\nVersion: %s\r\n\r\n%s\n' "$status" "$VERSION" "${GREETING:-ok}"
