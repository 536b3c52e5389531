repo:
  namespace: fringekit
  api: v2.0
