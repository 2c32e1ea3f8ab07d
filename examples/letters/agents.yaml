writer: {chat: {model: our-model, base_url: "${WRITER_URL}"}}
