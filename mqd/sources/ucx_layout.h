/* The layout items of UCX. mqd/layout_items.h explains them. */
#pragma once

#define UCX_ITEMS(ITEM) \
    ITEM(UCX_POSTED_WILDCARDS, "ucp_worker_t:tm.expected.wildcard.queue") \
    ITEM(UCX_POSTED_BUCKETS, "ucp_worker_t:tm.expected.hash") \
    ITEM(UCX_BUCKET_SIZE, "#ucp_request_queue_t") \
    ITEM(UCX_QUEUE_TAIL, "ucs_queue_head_t:ptail") \
    ITEM(UCX_RECEIVE_LINK, "ucp_request_t:recv.queue") \
    ITEM(UCX_RECEIVE_TAG, "ucp_request_t:recv.tag.tag") \
    ITEM(UCX_RECEIVE_MASK, "ucp_request_t:recv.tag.tag_mask") \
    ITEM(UCX_RECEIVE_ORDER, "ucp_request_t:recv.tag.sn") \
    ITEM(UCX_RECEIVE_BUFFER, "ucp_request_t:recv.dt_iter.type.contig.buffer|ucp_request_t:recv.buffer") \
    ITEM(UCX_RECEIVE_BYTES, "ucp_request_t:recv.dt_iter.length|ucp_request_t:recv.length") \
\
    ITEM(UCX_UNEXPECTED_LIST, "ucp_worker_t:tm.unexpected.all") \
    ITEM(UCX_LINK_NEXT, "ucs_list_link_t:next") \
    ITEM(UCX_LINK_PREVIOUS, "ucs_list_link_t:prev") \
    ITEM(UCX_DESC_LINK, "ucp_recv_desc_t:tag_list+#ucs_list_link_t") \
    ITEM(UCX_DESC_HEADER, "#ucp_recv_desc_t") \
    ITEM(UCX_DESC_LENGTH, "ucp_recv_desc_t:length") \
    ITEM(UCX_DESC_PAYLOAD, "ucp_recv_desc_t:payload_offset") \
    ITEM(UCX_DESC_FLAGS, "ucp_recv_desc_t:flags") \
    ITEM(UCX_FIRST_FRAGMENT_BYTES, "ucp_eager_first_hdr_t:total_len") \
\
    ITEM(UCX_RENDEZVOUS_BYTES, "ucp_rndv_rts_hdr_t:size") \
\
    ITEM(UCX_REQUEST_POOL, "ucp_worker_t:req_mp") \
    ITEM(UCX_POOL_DATA, "ucs_mpool_t:data") \
    ITEM(UCX_POOL_ELEMENT_SIZE, "ucs_mpool_data_t:elem_size") \
    ITEM(UCX_POOL_ALIGNMENT, "ucs_mpool_data_t:alignment") \
    ITEM(UCX_POOL_CHUNKS, "ucs_mpool_data_t:chunks") \
    ITEM(UCX_CHUNK_NEXT, "ucs_mpool_chunk_t:next") \
    ITEM(UCX_CHUNK_ELEMENTS, "ucs_mpool_chunk_t:elems") \
    ITEM(UCX_CHUNK_COUNT, "ucs_mpool_chunk_t:num_elems") \
    ITEM(UCX_ELEMENT_REQUEST, "#ucs_mpool_elem_t") \
    ITEM(UCX_REQUEST_FLAGS, "ucp_request_t:flags") \
    ITEM(UCX_REQUEST_ID, "ucp_request_t:id") \
    ITEM(UCX_SEND_ENDPOINT, "ucp_request_t:send.ep") \
    ITEM(UCX_SEND_TAG, "ucp_request_t:send.msg_proto.tag") \
\
    ITEM(UCX_SEND_BUFFER, "ucp_request_t:send.buffer") \
    ITEM(UCX_SEND_BYTES, "ucp_request_t:send.length") \
    ITEM(UCX_SEND_DATATYPE, "ucp_request_t:send.datatype") \
\
    ITEM(UCX_PROTO_SEND_BUFFER, "ucp_request_t:send.state.dt_iter.type.contig.buffer") \
    ITEM(UCX_PROTO_SEND_BYTES, "ucp_request_t:send.state.dt_iter.length") \
    ITEM(UCX_PROTO_SEND_DATATYPE, "ucp_request_t:send.state.dt_iter.dt_class")
