/* UCX's part of mqd/layout_items.h. A range of facts is known as a whole or not used. */
#pragma once

#define UCX_FACTS(FACT) \
    FACT(UCX_POSTED_WILDCARDS, "ucp_worker_t:tm.expected.wildcard.queue") \
    FACT(UCX_POSTED_BUCKETS, "ucp_worker_t:tm.expected.hash") \
    FACT(UCX_BUCKET_SIZE, "#ucp_request_queue_t") \
    FACT(UCX_QUEUE_TAIL, "ucs_queue_head_t:ptail") \
    FACT(UCX_RECEIVE_LINK, "ucp_request_t:recv.queue") \
    FACT(UCX_RECEIVE_TAG, "ucp_request_t:recv.tag.tag") \
    FACT(UCX_RECEIVE_MASK, "ucp_request_t:recv.tag.tag_mask") \
    FACT(UCX_RECEIVE_ORDER, "ucp_request_t:recv.tag.sn") \
    FACT(UCX_RECEIVE_BUFFER, "ucp_request_t:recv.dt_iter.type.contig.buffer|ucp_request_t:recv.buffer") \
    FACT(UCX_RECEIVE_BYTES, "ucp_request_t:recv.dt_iter.length|ucp_request_t:recv.length") \
\
    FACT(UCX_UNEXPECTED_LIST, "ucp_worker_t:tm.unexpected.all") \
    FACT(UCX_LINK_NEXT, "ucs_list_link_t:next") \
    FACT(UCX_LINK_PREVIOUS, "ucs_list_link_t:prev") \
    FACT(UCX_ARRIVAL_LINK, "ucp_recv_desc_t:tag_list+#ucs_list_link_t") \
    FACT(UCX_ARRIVAL_HEADER, "#ucp_recv_desc_t") \
    FACT(UCX_ARRIVAL_LENGTH, "ucp_recv_desc_t:length") \
    FACT(UCX_ARRIVAL_PAYLOAD, "ucp_recv_desc_t:payload_offset") \
    FACT(UCX_ARRIVAL_FLAGS, "ucp_recv_desc_t:flags") \
    FACT(UCX_FIRST_FRAGMENT_BYTES, "ucp_eager_first_hdr_t:total_len") \
\
    FACT(UCX_RENDEZVOUS_BYTES, "ucp_rndv_rts_hdr_t:size") \
\
    FACT(UCX_REQUEST_POOL, "ucp_worker_t:req_mp") \
    FACT(UCX_POOL_DATA, "ucs_mpool_t:data") \
    FACT(UCX_POOL_ELEMENT_SIZE, "ucs_mpool_data_t:elem_size") \
    FACT(UCX_POOL_ALIGNMENT, "ucs_mpool_data_t:alignment") \
    FACT(UCX_POOL_CHUNKS, "ucs_mpool_data_t:chunks") \
    FACT(UCX_CHUNK_NEXT, "ucs_mpool_chunk_t:next") \
    FACT(UCX_CHUNK_ELEMENTS, "ucs_mpool_chunk_t:elems") \
    FACT(UCX_CHUNK_COUNT, "ucs_mpool_chunk_t:num_elems") \
    FACT(UCX_ELEMENT_REQUEST, "#ucs_mpool_elem_t") \
    FACT(UCX_REQUEST_FLAGS, "ucp_request_t:flags") \
    FACT(UCX_REQUEST_ID, "ucp_request_t:id") \
    FACT(UCX_SEND_ENDPOINT, "ucp_request_t:send.ep") \
    FACT(UCX_SEND_TAG, "ucp_request_t:send.msg_proto.tag") \
\
    FACT(UCX_SEND_BUFFER, "ucp_request_t:send.buffer") \
    FACT(UCX_SEND_BYTES, "ucp_request_t:send.length") \
    FACT(UCX_SEND_DATATYPE, "ucp_request_t:send.datatype") \
\
    FACT(UCX_PROTO_SEND_BUFFER, "ucp_request_t:send.state.dt_iter.type.contig.buffer") \
    FACT(UCX_PROTO_SEND_BYTES, "ucp_request_t:send.state.dt_iter.length") \
    FACT(UCX_PROTO_SEND_DATATYPE, "ucp_request_t:send.state.dt_iter.dt_class")
