/* The layout items of Open MPI and its pml ob1. mqd/layout_items.h explains them. */
#pragma once

#define OMPI_ITEMS(ITEM) \
    ITEM(OMPI_TABLE_SIZE, "opal_pointer_array_t:size") \
    ITEM(OMPI_TABLE_SLOTS, "opal_pointer_array_t:addr") \
    ITEM(OMPI_COMM_NAME, "ompi_communicator_t:c_name") \
    ITEM(OMPI_COMM_INDEX, "ompi_communicator_t:c_index|ompi_communicator_t:c_contextid") \
    ITEM(OMPI_COMM_RANK, "ompi_communicator_t:c_my_rank") \
    ITEM(OMPI_COMM_LOCAL_GROUP, "ompi_communicator_t:c_local_group") \
    ITEM(OMPI_COMM_REMOTE_GROUP, "ompi_communicator_t:c_remote_group") \
    ITEM(OMPI_GROUP_SIZE, "ompi_group_t:grp_proc_count") \
    ITEM(OMPI_GROUP_MEMBERS, "ompi_group_t:grp_proc_pointers") \
    ITEM(OMPI_PROC_JOB, "ompi_proc_t:super.proc_name.jobid") \
    ITEM(OMPI_PROC_RANK, "ompi_proc_t:super.proc_name.vpid") \
    ITEM(OMPI_LIST_SENTINEL, "opal_list_t:opal_list_sentinel") \
    ITEM(OMPI_ITEM_NEXT, "opal_list_item_t:opal_list_next") \
    ITEM(OMPI_ITEM_PREVIOUS, "opal_list_item_t:opal_list_prev") \
\
    ITEM(OMPI_COMM_ID_BASE, "ompi_communicator_t:c_contextid.cid_base") \
    ITEM(OMPI_COMM_ID_REST, "ompi_communicator_t:c_contextid.cid_sub") \
\
    ITEM(OMPI_UCX_WORKER, "mca_pml_ucx_module_t:ucp_worker") \
\
    ITEM(OMPI_PROC_ENDPOINTS, "ompi_proc_t:proc_endpoints") \
    ITEM(OMPI_PROC_ENDPOINTS_END, "ompi_proc_t:padding")

#define OB1_ITEMS(ITEM) \
    ITEM(OMPI_TYPE_FLAGS, "opal_datatype_t:flags") \
    ITEM(OMPI_TYPE_SIZE, "opal_datatype_t:size") \
    ITEM(OMPI_TYPE_START, "opal_datatype_t:true_lb") \
    ITEM(OB1_REQUEST_STATE, "ompi_request_t:req_state") \
    ITEM(OB1_REQUEST_DONE, "mca_pml_base_request_t:req_pml_complete") \
    ITEM(OB1_REQUEST_KIND, "mca_pml_base_request_t:req_type") \
    ITEM(OB1_REQUEST_COMM, "mca_pml_base_request_t:req_comm") \
    ITEM(OB1_REQUEST_TYPE, "mca_pml_base_request_t:req_datatype") \
    ITEM(OB1_REQUEST_BUFFER, "mca_pml_base_request_t:req_addr") \
    ITEM(OB1_REQUEST_COUNT, "mca_pml_base_request_t:req_count") \
    ITEM(OB1_REQUEST_PEER, "mca_pml_base_request_t:req_peer") \
    ITEM(OB1_REQUEST_TAG, "mca_pml_base_request_t:req_tag") \
    ITEM(OB1_REQUEST_SEQUENCE, "mca_pml_base_request_t:req_sequence") \
    ITEM(OB1_COMM_STATE, "ompi_communicator_t:c_pml_comm") \
    ITEM(OB1_WILD_RECEIVES, "mca_pml_ob1_comm_t:wild_receives") \
    ITEM(OB1_PEERS, "mca_pml_ob1_comm_t:procs") \
    ITEM(OB1_PEER_RECEIVES, "mca_pml_ob1_comm_proc_t:specific_receives") \
    ITEM(OB1_PEER_UNEXPECTED, "mca_pml_ob1_comm_proc_t:unexpected_frags") \
    ITEM(OB1_PEER_OUT_OF_ORDER, "mca_pml_ob1_comm_proc_t:frags_cant_match") \
    ITEM(OB1_PEER_SEND_SEQUENCE, "mca_pml_ob1_comm_proc_t:send_sequence") \
    ITEM(OB1_NO_COMM_FRAGMENTS, "mca_pml_ob1_t:non_existing_communicator_pending") \
    ITEM(OB1_FRAGMENT_START, "mca_pml_ob1_recv_frag_t:segments+mca_btl_base_segment_t:seg_addr") \
    ITEM(OB1_FRAGMENT_LENGTH, "mca_pml_ob1_recv_frag_t:segments+mca_btl_base_segment_t:seg_len") \
    ITEM(OB1_HEADER_KIND, "mca_pml_ob1_common_hdr_t:hdr_type") \
    ITEM(OB1_HEADER_TAG, "mca_pml_ob1_match_hdr_t:hdr_tag") \
    ITEM(OB1_HEADER_LAST_SHORT, "mca_pml_ob1_match_hdr_t:hdr_padding|mca_pml_ob1_match_hdr_t:hdr_seq") \
    ITEM(OB1_RENDEZVOUS_BYTES, "mca_pml_ob1_rendezvous_hdr_t:hdr_msg_length") \
    ITEM(OB1_RENDEZVOUS_PAYLOAD, "#mca_pml_ob1_rendezvous_hdr_t") \
\
    ITEM(OMPI_OBJECT_CLASS, "opal_object_t:obj_class") \
    ITEM(OMPI_POOL_COUNT, "opal_free_list_t:fl_num_allocated") \
    ITEM(OMPI_POOL_ITEM_SIZE, "opal_free_list_t:fl_frag_size") \
    ITEM(OMPI_POOL_ALIGNMENT, "opal_free_list_t:fl_frag_alignment") \
    ITEM(OMPI_POOL_CLASS, "opal_free_list_t:fl_frag_class") \
    ITEM(OMPI_POOL_CHUNKS, "opal_free_list_t:fl_allocations") \
    ITEM(OB1_SEND_MODE, "mca_pml_base_send_request_t:req_send_mode") \
    ITEM(OB1_SEND_ACKS_PENDING, "mca_pml_ob1_send_request_t:req_state") \
    ITEM(OB1_SEND_RDMA_FRAGMENT, "mca_pml_ob1_send_request_t:rdma_frag") \
\
    ITEM(OB1_FRAGMENT_POOL, "mca_pml_ob1_t:recv_frags") \
    ITEM(OB1_FRAGMENT_HEADER, "mca_pml_ob1_recv_frag_t:hdr") \
    ITEM(OB1_HEADER_CONTEXT, "mca_pml_ob1_match_hdr_t:hdr_ctx")
