//! HTTP routing: request handlers, request validation, status codes and security headers.

use axum::Router;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;

use super::pages::{self, PageError, PageQuery, Tab};
use super::peer::Peer;
use super::{AllowedHosts, FileWatcher};
use crate::model::quote_text;

/// Allows inline `style` attributes, because the plots use them to position their markers.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    style-src-attr 'unsafe-inline'; connect-src 'self'; img-src data:; form-action 'self'; \
    base-uri 'none'; frame-ancestors 'none'";

const SECURITY_HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
    (
        HeaderName::from_static("cross-origin-resource-policy"),
        "same-origin",
    ),
];

type ParsedQuery = Result<Query<PageQuery>, QueryRejection>;

pub fn build_router(hosts: AllowedHosts, watcher: FileWatcher) -> Router {
    let mut router = Router::new().route("/replay", get(serve_replay));
    for tab in Tab::ALL {
        let handler =
            move |watcher, headers, parsed_query| serve_page(tab, watcher, headers, parsed_query);
        router = router.route(&format!("/{}", tab.get_path()), get(handler));
    }
    for (name, content_type, parts) in pages::ASSETS {
        let handler =
            move || async move { ([(header::CONTENT_TYPE, content_type)], parts.concat()) };
        router = router.route(&format!("/{name}"), get(handler));
    }
    router
        .fallback((StatusCode::NOT_FOUND, "There is no such page; start at /\n"))
        .layer(middleware::from_fn_with_state(
            hosts,
            enforce_security_policy,
        ))
        .with_state(watcher)
}

async fn enforce_security_policy(
    State(hosts): State<AllowedHosts>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match find_rejection(&hosts, &request) {
        Some(response) => response,
        None => next.run(request).await,
    };
    for (name, value) in SECURITY_HEADERS {
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
    }
    response
}

fn find_rejection(hosts: &AllowedHosts, request: &Request) -> Option<Response> {
    if let Some(Peer::Rejected(reason)) = request.extensions().get() {
        return Some((StatusCode::FORBIDDEN, reason.clone()).into_response());
    }
    let host_headers = request.headers().get_all(header::HOST).iter();
    let uri_authority = request.uri().authority().map(|name| name.as_str());
    let names = host_headers.map(|name| name.to_str().unwrap_or_default());
    let mut names = names.chain(uri_authority).peekable();
    if names.peek().is_none() {
        return Some((StatusCode::BAD_REQUEST, "The request names no Host.\n").into_response());
    }
    if let Some(disallowed_name) = names.find(|name| !hosts.is_allowed(name)) {
        let message = format!(
            "This server does not answer as {}. Use localhost or its IP address, or start it with --allow-host NAME.\n",
            quote_text(disallowed_name)
        );
        return Some((StatusCode::FORBIDDEN, message).into_response());
    }
    if ![Method::GET, Method::HEAD].contains(request.method()) {
        let allowed = [(header::ALLOW, "GET, HEAD")];
        let message = "This server only reads: it takes GET and HEAD.\n";
        return Some((StatusCode::METHOD_NOT_ALLOWED, allowed, message).into_response());
    }
    None
}

/// Renders `tab`. An open page polls its own URL, and receives 304 Not Modified while its
/// `If-None-Match` equals the state's version.
async fn serve_page(
    tab: Tab,
    State(watcher): State<FileWatcher>,
    headers: HeaderMap,
    parsed_query: ParsedQuery,
) -> Response {
    let state = watcher.get_latest_state();
    let version = state.format_etag();
    let client_etag = headers.get(header::IF_NONE_MATCH);
    let response = if client_etag.is_some_and(|client_etag| client_etag == &version) {
        StatusCode::NOT_MODIFIED.into_response()
    } else {
        run_blocking_handler(move || {
            let content = extract_page_query(parsed_query)
                .and_then(|page_query| state.render_content(tab, &page_query));
            let status = content
                .as_ref()
                .err()
                .map_or(StatusCode::OK, get_status_code);
            Ok((status, Html(state.render_page(tab, content)?)).into_response())
        })
        .await
    };
    ([(header::ETAG, version)], response).into_response()
}

async fn serve_replay(State(watcher): State<FileWatcher>, parsed_query: ParsedQuery) -> Response {
    run_blocking_handler(move || {
        let json = watcher
            .get_latest_state()
            .render_replay_json(&extract_page_query(parsed_query)?)?;
        Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
    })
    .await
}

fn extract_page_query(parsed_query: ParsedQuery) -> Result<PageQuery, PageError> {
    match parsed_query {
        Ok(Query(page_query)) => Ok(page_query),
        Err(rejection) => Err(PageError::InvalidQuery(rejection.body_text())),
    }
}

async fn run_blocking_handler(
    handler: impl FnOnce() -> Result<Response, PageError> + Send + 'static,
) -> Response {
    let result = tokio::task::spawn_blocking(handler).await;
    let result = result.unwrap_or_else(|error| Err(PageError::Internal(error.into())));
    result.unwrap_or_else(|page_error| {
        (get_status_code(&page_error), format!("{page_error}\n")).into_response()
    })
}

fn get_status_code(page_error: &PageError) -> StatusCode {
    match page_error {
        PageError::InvalidQuery(_) => StatusCode::BAD_REQUEST,
        PageError::NotFound(_) => StatusCode::NOT_FOUND,
        PageError::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
    }
}
