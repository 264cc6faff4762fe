web: nakup serve --port $PORT
worker: nakup worker
