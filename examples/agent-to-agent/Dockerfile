ARG BASE_IMAGE=node:22-slim
FROM $BASE_IMAGE
WORKDIR /app
COPY package.json dist/ ./
CMD ["node", "main.js"]
